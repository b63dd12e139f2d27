// The charts' admission policies, on an API server with a namespace controller. No service runs: a guard needs none.
import { Ledger } from "@nodeyard/kube";
import { HELM_3, obtainTool, resolveInRepository } from "@nodeyard/lab";
import { getOwnerLabels } from "@nodeyard/provider";
import {
  ConfigMaps,
  CustomResourceDefinitions,
  getErrorMessage,
  MachineClaims,
  Namespaces,
  NodeyardLabel,
  Secrets,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { type Host, toConfigMap } from "../../packages/metal-provider/src/hosts/record.ts";
import { Stacks } from "../../packages/tofu-provider/src/stacks/stacks.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const host = await lab.addCluster("host", { kind: "virtual" });
const { client } = host;
await Promise.all([
  host.installChartDefinitions("tofu-provider"),
  ...["vms", "other"].map((name) => host.addNamespace(name)),
]);
const tenant = { tenant: { kubeconfigSecret: "s" } };
await Promise.all([
  host.installChart("vm-provider", "vm", { vmNamespaces: ["vms"] }),
  host.installChart("tofu-provider", "tofu", {}),
  host.installChart("metal-provider", "metal", {}),
  host.installChart("capi-provider", "capi", {}),
  host.installChart("karpenter-shim", "team-a", tenant),
  host.installChart("karpenter-shim", "team-b", tenant),
  host.installChart("placement-webhook", "placement", { namespaces: ["other"], nodeSelector: "pool=a" }),
]);

const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const tryToDelete = (path: string) =>
  client.text({ method: "DELETE", path, body: { dryRun: ["All"] } }).then(() => "allowed", getErrorMessage);
const namespace = (name: string) => () => tryToDelete(`/api/v1/namespaces/${name}`);
const crd = (plural: string) => () => tryToDelete(`${CRDS}/${plural}.nodeyard.dev`);
const SOON = { timeout: 45_000, interval: 100 };

const spec = { providerRef: "p", typeRef: "t", tenant: "team-a", pool: "a", joinSecretRef: { name: "m" } };
const addClaim = (name: string) => client.create(MachineClaims, { metadata: { namespace: name, name: "m" }, spec });
const buildLedger = (kind: string) => new Ledger(client, { namespace: kind, name: `${kind}-provider-ledger` });
const entry = { account: "p/t", resources: { machines: 1 } };

async function deleteForGood(name: string) {
  await expect.poll(namespace(name), SOON).toBe("allowed");
  await client.delete(Namespaces, { name });
  return () => client.get(Namespaces, { name });
}

describe("deleting", { sequential: true }, () => {
  it("a tenant's namespaces or the claims' CRD is refused while it has a machine, and another tenant's is not", async () => {
    const claim = await addClaim("team-a-machines");
    const refusal = /team-a still has machines, such as team-a-machines\/m.*privateNodes.autoNodes set to \[\]/;
    const all = () => tryToDelete(CRDS);
    for (const attempt of [namespace("team-a-machines"), namespace("team-a"), crd("machineclaims"), all])
      await expect.poll(attempt, SOON).toMatch(refusal);
    await expect(host.kubectl(["delete", "namespace", "team-a-machines"])).rejects.toThrow(refusal);
    for (const attempt of [
      namespace("team-b"),
      namespace("team-b-machines"),
      namespace("vm"),
      crd("placementpolicies"),
    ])
      expect(await attempt()).toBe("allowed");

    const condition = { type: "Admitted", status: "False", reason: "Full", message: "Full." };
    const conditions = [{ ...condition, lastTransitionTime: new Date().toISOString() }];
    const patch = `--patch=${JSON.stringify({ status: { conditions } })}`;
    await host.kubectl([
      "patch",
      "machineclaim/m",
      "-n",
      "team-a-machines",
      "--subresource=status",
      "--type=merge",
      patch,
    ]);
    for (const attempt of [namespace("team-a-machines"), namespace("team-a"), crd("machineclaims")])
      await expect.poll(attempt, SOON).toBe("allowed");
    await client.delete(MachineClaims, claim.metadata);
  });

  it.each(["vm", "tofu", "metal", "capi"])(
    "%s-provider's namespace is refused while its ledger has a machine",
    async (kind) => {
      await buildLedger(kind).reserve("uid", entry, {});
      for (const attempt of [namespace(kind), crd("machineclaims"), crd("nodeproviders")])
        await expect
          .poll(attempt, SOON)
          .toMatch(new RegExp(`${kind}-provider .* still has machines.*Remove the pools`));
      expect(await namespace("other")()).toBe("allowed");
      await buildLedger(kind).release("uid");
      await expect.poll(namespace(kind), SOON).toBe("allowed");
    },
  );

  it("OpenTofu's state is refused while an environment has a stack", async () => {
    const stacks = new Stacks(client, "tofu");
    await stacks.create("network", { subject: { stage: "infrastructure", owner: "a/b", revision: "1" } });
    for (const attempt of [namespace("tofu"), crd("nodeenvironments")])
      await expect.poll(attempt, SOON).toMatch(/still has stacks, such as tofu\/network.*delete the NodeEnvironments/);
    await stacks.tearDown("network");
    await expect.poll(namespace("tofu"), SOON).toBe("allowed");
  });

  it("the records of hosts is refused while one is allocated, also with no ledger", async () => {
    const metadata = { namespace: "metal", name: "host-1" };
    const free = { access: { name: "h" }, state: "Free" } as Host;
    const loan = { claimUid: "uid", claimKey: "a/m", tenant: "a" };
    await client.create(ConfigMaps, toConfigMap({ ...free, metadata, state: "Lent", loan }));
    await expect.poll(namespace("metal"), SOON).toContain("still has allocated hosts, such as host-1");
    await client.update(ConfigMaps, toConfigMap({ ...free, metadata }));
    await expect.poll(namespace("metal"), SOON).toBe("allowed");
  });

  it("the VMs' namespace is refused while it has one, and a tenant's copy of the labels holds nothing", async () => {
    const labels = getOwnerLabels({
      claim: { metadata: { namespace: "a", name: "m", uid: "uid" }, spec },
      location: {},
    });
    expect(labels).toHaveProperty([NodeyardLabel.claim]);
    for (const name of ["other", "vms"]) await client.create(Secrets, { metadata: { namespace: name, name, labels } });
    await expect
      .poll(namespace("vms"), SOON)
      .toContain("still has VMs of vm-provider, such as that of the MachineClaim a/m");
    expect(await namespace("other")()).toBe("allowed");
    await client.delete(Secrets, { namespace: "vms", name: "vms" });
    await expect.poll(namespace("vms"), SOON).toBe("allowed");
  });

  it("the webhook's namespace is refused while it governs another", async () => {
    await expect.poll(namespace("placement"), SOON).toContain("Uninstall the release placement-webhook first");
    await host.installChart("placement-webhook", "placement", {});
    await expect.poll(namespace("placement"), SOON).toBe("allowed");
  });

  it("is still refused after an uninstall without hooks, and after a new install under another name", async () => {
    await addClaim("team-a-machines");
    const releases = { "team-a": "karpenter-shim", vm: "vm-provider", metal: "metal-provider", tofu: "tofu-provider" };
    await Promise.all(
      Object.entries(releases).map(([name, chart]) => host.helm(["uninstall", chart, "-n", name, "--no-hooks"])),
    );
    await expect.poll(namespace("team-a"), SOON).toBe("allowed");
    expect(await namespace("team-a-machines")()).toContain("still has machines");

    const flags = ["--namespace=vm", "--no-hooks", "--set=image.registry=r,replicas=0"];
    await host.runClient(await obtainTool(HELM_3), [
      "install",
      "new",
      resolveInRepository("charts/vm-provider"),
      ...flags,
    ]);
    await buildLedger("vm").reserve("uid", entry, {});
    await expect.poll(namespace("vm"), SOON).toContain("still has machines");
  });

  it("goes through once nothing is held, or with the annotation that the message names", async () => {
    const [annotation] = /nodeyard.dev\/allow-deletion=true/.exec(await namespace("vm")()) ?? [];
    await host.kubectl(["annotate", "namespace", "vm", String(annotation)]);
    await client.delete(MachineClaims, { namespace: "team-a-machines", name: "m" });
    for (const read of [await deleteForGood("vm"), await deleteForGood("team-a-machines")])
      await expect.poll(read, SOON).toBeUndefined();
  });

  it("is not held up by a CRD that is gone, also in an API server that never knew it", async () => {
    const ref = { name: "machineclaims.nodeyard.dev" };
    await client.delete(CustomResourceDefinitions, ref);
    await expect.poll(() => client.get(CustomResourceDefinitions, ref), SOON).toBeUndefined();
    expect([await namespace("team-b")(), await namespace("other")()]).toEqual(["allowed", "allowed"]);

    await host.killApiServer();
    await host.startApiServer();
    await buildLedger("metal").reserve("uid", entry, {});
    await expect.poll(namespace("metal"), SOON).toContain("still has machines");
    expect([await namespace("team-b")(), await namespace("other")()]).toEqual(["allowed", "allowed"]);
    await client.create(ConfigMaps, { metadata: { namespace: "team-b-machines", name: "written" } });
  });
});
