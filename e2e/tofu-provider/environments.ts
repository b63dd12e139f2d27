import { readFileSync } from "node:fs";
import type { HookContext } from "@nodeyard/service";
import { findCondition, NodeEnvironments, Secrets } from "@nodeyard/types";
import { describe, it } from "vitest";
import { describeRemainingEnvironments } from "../../packages/tofu-provider/src/uninstall.ts";
import { buildFileModule } from "../support/tofu.ts";
import { deleteAndWait, POLL, type setUpTofuProvider } from "./setup.ts";

/** They run in modules.test.ts, to share its cluster. */
export function describeEnvironments({ host, offer }: Awaited<ReturnType<typeof setUpTofuProvider>>) {
  const { client } = host;
  const getEnvironment =
    (provider: string, namespace = "claims") =>
    () =>
      client.get(NodeEnvironments, { namespace, name: `team.${provider}` });

  describe.concurrent("an environment", () => {
    const buildCountingModule = (stage: string, content = '"on"') => ({
      inline: buildFileModule({
        name: `"${stage}-\${var.vcluster.namespace}"`,
        content,
        create: 'echo >>"$FILE.runs"',
      }),
    });

    it("is applied once for each tenant, before its first machine, and destroyed after its last", async ({
      expect,
    }) => {
      const nodeTemplate = { inline: buildFileModule({ create: 'ls "$(dirname "$FILE")"/net-*.runs' }) };
      const cloud = await offer({ nodeTemplate, nodeEnvironmentTemplate: buildCountingModule("net") });
      const [first, second, foreign] = await Promise.all([
        cloud.running(),
        cloud.running(),
        cloud.running({ namespace: "other" }),
      ]);
      expect([cloud.read("net-claims.runs"), cloud.read("net-other.runs")]).toEqual(["\n", "\n"]);

      await client.delete(NodeEnvironments, { namespace: "other", name: `team.${cloud.name}` });
      await expect.poll(getEnvironment(cloud.name, "other"), POLL).toMatchObject({ status: { reason: "InUse" } });
      await deleteAndWait(first);
      const install = { host: client, flags: { namespace: "nodeyard" } } as HookContext;
      expect(await describeRemainingEnvironments(install)).toContain("still has NodeEnvironments");
      expect((await getEnvironment(cloud.name)())?.status).not.toHaveProperty("idleSince");
      await Promise.all([second, foreign].map(deleteAndWait));
      await expect
        .poll(() => Promise.all([getEnvironment(cloud.name)(), getEnvironment(cloud.name, "other")()]), POLL)
        .toEqual([undefined, undefined]);
      expect(cloud.files()).toEqual(["net-claims.runs", "net-other.runs"]);
    });

    it("is applied once for each region, and each machine gets its own region's", async ({ expect }) => {
      const region = "var.vcluster.properties.region";
      const network = buildFileModule({ name: `"net-\${${region}}"`, create: 'echo >>"$FILE.runs"' });
      const cloud = await offer({
        nodeTemplate: { inline: buildFileModule({ content: "var.vcluster.nodeEnvironment.outputs.region" }) },
        nodeEnvironmentTemplate: { inline: `${network}\noutput "region" { value = ${region} }` },
      });
      const startMachine = (region: string, zone: string) => cloud.running({ properties: { region, zone } });
      const first = await startMachine("west", "a");
      const [second, third] = await Promise.all([startMachine("east", "a"), startMachine("east", "b")]);
      expect([first, second, third].map(({ name }) => cloud.read(name))).toEqual(["west", "east", "east"]);

      // The plain name is free again, and the second region keeps the environment that it has.
      await deleteAndWait(first);
      await expect.poll(getEnvironment(cloud.name), POLL).toBeUndefined();
      const fourth = await startMachine("east", "c");
      await Promise.all([second, third, fourth].map(deleteAndWait));
      await expect.poll(cloud.files, POLL).toEqual(["net-east.runs", "net-west.runs"]);
      expect(cloud.files().map(cloud.read)).toEqual(["\n", "\n"]);
    });

    it("runs its kubernetes stage only with a kubeconfig that the operator has granted, and again when asked", async ({
      expect,
    }) => {
      const terraform = {
        nodeTemplate: { inline: buildFileModule() },
        nodeEnvironmentTemplate: { kubernetes: buildCountingModule("addons", "file(var.vcluster.kubeConfig)") },
      };
      const cloud = await offer(terraform);
      const machine = await cloud.running();
      expect([
        findCondition((await getEnvironment(cloud.name)())!, "KubernetesProvisioned")?.reason,
        cloud.files(),
      ]).toEqual(["NotGranted", [machine.name]]);

      const config = readFileSync(host.writeKubeconfig({ token: "s3cret-tenant-token" }), "utf8");
      await client.create(Secrets, { metadata: { namespace: "nodeyard", name: "team" }, stringData: { config } });
      await cloud.change({ ...terraform, tenantKubeconfigs: [{ claimNamespace: "claims", secretName: "team" }] });
      await expect.poll(getEnvironment(cloud.name), POLL).toMatchObject({ status: { reason: "Applied" } });
      expect(cloud.read("addons-claims")).toBe(config);

      const next = { kubernetes: { inline: buildFileModule({ name: '"newer"' }).replace('"file"', '"newer"') } };
      await cloud.change({
        ...terraform,
        nodeEnvironmentTemplate: next,
        tenantKubeconfigs: [{ claimNamespace: "claims", secretName: "team" }],
      });
      await client.patch(
        NodeEnvironments,
        { namespace: "claims", name: `team.${cloud.name}` },
        { metadata: { annotations: { "nodeyard.dev/reapply": "1" } } },
      );
      await expect.poll(() => cloud.read("newer"), POLL).toBe("on");

      // With the kubeconfig gone, that stage is forgotten.
      await expect.poll(getEnvironment(cloud.name), POLL).toMatchObject({ status: { reason: "Applied" } });
      await client.delete(Secrets, { namespace: "nodeyard", name: "team" });
      await deleteAndWait(machine);
      await expect.poll(getEnvironment(cloud.name), POLL).toBeUndefined();
    });

    it("that fails passes its cause to the claim", async ({ expect }) => {
      const inline = buildFileModule({ name: '"net"', create: "echo the range overlaps && false" });
      const cloud = await offer({ nodeTemplate: { inline: buildFileModule() }, nodeEnvironmentTemplate: { inline } });
      const machine = await cloud.claim();
      await expect.poll(machine.status, POLL).toMatchObject({
        phase: "Failed",
        reason: "EnvironmentFailed",
        message: expect.stringContaining("the range overlaps"),
      });
      await deleteAndWait(machine);
      await expect.poll(getEnvironment(cloud.name), POLL).toBeUndefined();
      expect(cloud.files()).toEqual([]);
    });
  });
}
