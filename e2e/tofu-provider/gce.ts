// examples/tofu-gce with Google's real plugin. Nothing is applied, because there is no cloud.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { resolveInRepository } from "@nodeyard/lab";
import { type NodeProvider, Secrets, toKey } from "@nodeyard/types";
import { beforeAll, describe, it } from "vitest";
import { parse } from "yaml";
import { TofuBackEnd } from "../../packages/tofu-provider/src/back-end.ts";
import { getStageTemplates } from "../../packages/tofu-provider/src/environments/templates.ts";
import { Modules } from "../../packages/tofu-provider/src/modules/modules.ts";
import { openWorkspace } from "../../packages/tofu-provider/src/runner/workspace.ts";
import { buildDraft } from "../../packages/tofu-provider/src/stacks/draft.ts";
import type { Stack } from "../../packages/tofu-provider/src/stacks/record.ts";
import { Stacks } from "../../packages/tofu-provider/src/stacks/stacks.ts";
import { createGitRepository } from "../support/tofu.ts";
import { addGooglePlugin, serveGoogle } from "./google-plugin.ts";
import type { setUpTofuProvider } from "./setup.ts";

/** No provider serves it, so no record in it is applied. */
const namespace = "plans";
const USER_DATA = "#cloud-config\nruncmd: []\n";
/** The longest names that a tenant and a pool's claim can have, and both start with a digit. */
const [TENANT, CLAIM] = ["1".padEnd(63, "t"), `${"2".padEnd(40, "p")}-0123456789ab`];

/** They run in modules.test.ts, to share its cluster. */
export function describeGceExample({ lab, host }: Awaited<ReturnType<typeof setUpTofuProvider>>) {
  const { client } = host;
  const directory = join(lab.directory, "gce");
  const modules = new Modules(client, { namespace, directory, log: lab.log, signal: lab.closed });
  const dependencies = { host: client, namespace, modules, stacks: new Stacks(client, namespace) };
  const pluginMirror = join(directory, "mirror");
  let provider: NodeProvider;

  async function plan(stack: Stack) {
    const settings = {
      program: lab.tools.getPath("tofu"),
      kubeconfig: host.kubeconfig,
      cacheDirectory: join(directory, stack.metadata.name),
      pluginMirror,
    };
    const workspace = await openWorkspace(stack, { host: client, settings, log: lab.log });
    const tofu = async (...args: string[]) => {
      const { failure, text } = await workspace.tofu.run([...args, "-no-color"], lab.closed);
      if (failure) throw new Error(failure.message);
      return text;
    };
    try {
      await tofu("init", "-input=false");
      await tofu("plan", "-input=false", "-out=plan");
      const { root_module: root, outputs } = JSON.parse(await tofu("show", "-json", "-plan=plan")).planned_values;
      const resources: { type: string; values: { name?: string } }[] = root.resources;
      return { outputs, resources: Object.fromEntries(resources.map(({ type, values }) => [type, values])) };
    } finally {
      await workspace.close();
    }
  }

  describe.concurrent("examples/tofu-gce, with Google's plugin,", () => {
    beforeAll(async () => {
      await addGooglePlugin(pluginMirror);

      const read = (path: string) => readFileSync(resolveInRepository(path), "utf8");
      const repository = await createGitRepository(lab);
      const files = ["environment", "node"].map((part) => `examples/tofu-gce/${part}/main.tf`);
      await repository.commit(Object.fromEntries(files.map((path) => [path, read(path)])));
      provider = parse(read("examples/tofu-gce/node-provider.yaml").replaceAll(/https:\S+\.git/g, repository.path));

      await host.addNamespace(namespace);
      await client.create(Secrets, {
        metadata: { namespace, name: "google", labels: { "terraform.vcluster.com/provider": provider.metadata.name } },
        stringData: await serveGoogle(lab),
      });
    });

    async function draftMachine(name: string): Promise<Stack> {
      const claim = {
        metadata: { namespace, name: CLAIM, uid: name },
        spec: {
          providerRef: provider.metadata.name,
          typeRef: "e2-standard-8",
          tenant: TENANT,
          pool: "pool",
          properties: { zone: "europe-west1-c" },
          capacityType: "spot" as const,
          joinSecretRef: { name: CLAIM },
        },
      };
      const machine = { claim, location: { stack: name, namespace } };
      await new TofuBackEnd(dependencies).build(provider, machine, { userdata: USER_DATA, script: "" });
      return (await dependencies.stacks.get(name))!;
    }

    it("plans a tenant's network", async ({ expect }) => {
      const { metadata, spec } = (await draftMachine("first")).subject.environment!;
      const draft = await buildDraft(dependencies, {
        stage: "infrastructure",
        owner: toKey(metadata),
        provider,
        template: getStageTemplates(provider).infrastructure!,
        tenant: spec.tenant,
        properties: spec.properties!,
        values: {},
      });
      const planAs = (name: string) =>
        plan({
          ...draft,
          metadata: { namespace, name: "gce-network" },
          environment: { object: { metadata: { name } }, outputs: {} },
        });
      const { resources, outputs } = await planAs(metadata.name);
      const second = await planAs(`${metadata.name}.us-east1-0123abcd`);
      expect(second.resources.google_compute_network!.name).not.toBe(resources.google_compute_network!.name);
      expect(resources).toMatchObject({
        google_compute_network: { project: "my-project", auto_create_subnetworks: false },
        google_compute_subnetwork: { ip_cidr_range: "10.10.0.0/16" },
        google_compute_firewall: { source_ranges: ["10.10.0.0/16"] },
        google_compute_router: {},
        google_compute_router_nat: { nat_ip_allocate_option: "AUTO_ONLY" },
      });
      expect(Object.keys(outputs)).toEqual(["subnetwork"]);
    });

    it("plans a spot machine with no public address and no service account", async ({ expect }) => {
      const value = "https://www.googleapis.com/compute/v1/projects/my-project/regions/europe-west1/subnetworks/nodes";
      const environment = { object: {}, outputs: { subnetwork: { value, sensitive: false } } };
      const { resources, outputs } = await plan({ ...(await draftMachine("gce-machine")), environment });
      expect(resources.google_compute_instance).toMatchObject({
        name: `ny-${CLAIM}`,
        zone: "europe-west1-c",
        machine_type: "e2-standard-8",
        metadata: { "user-data": USER_DATA },
        network_interface: [{ subnetwork: value, access_config: [] }],
        service_account: [],
        scheduling: [{ provisioning_model: "SPOT", instance_termination_action: "DELETE", automatic_restart: false }],
      });
      expect(outputs).toEqual({ addresses: { sensitive: false } });
    });
  });
}
