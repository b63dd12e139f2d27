// What tofu-provider learns from the cloud: a machine's native ID, and whether it still runs when its node is not Ready.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ComputeApiStandIn, until } from "@nodeyard/lab";
import { type Labels, Secrets } from "@nodeyard/types";
import { describe, it } from "vitest";
import { Stacks } from "../../packages/tofu-provider/src/stacks/stacks.ts";
import { buildFileModule, createGitRepository } from "../support/tofu.ts";
import { addGooglePlugin, serveGoogle } from "./google-plugin.ts";
import { deleteAndWait, POLL, setUpTofuProvider } from "./setup.ts";

const { lab, host, offer } = await setUpTofuProvider();
const { client } = host;
const stacks = new Stacks(client, "nodeyard");
type Machine = Awaited<ReturnType<Awaited<ReturnType<typeof offer>>["claim"]>>;

async function setCredentials(provider: string, stringData: Labels): Promise<void> {
  const metadata = { namespace: "nodeyard", name: provider, labels: { "terraform.vcluster.com/provider": provider } };
  await client.apply(Secrets, { metadata, stringData });
}

const getStackName = async ({ status }: Machine) => (await status())?.location?.stack ?? "";
const getStateRef = async (machine: Machine) => ({
  namespace: "nodeyard",
  name: `tfstate-default-${await getStackName(machine)}`,
});
const readFinding = async (machine: Machine) => (await stacks.get(await getStackName(machine)))?.checked?.state;

describe("with Google's plugin", { concurrent: true, timeout: 240_000 }, async () => {
  const api = new ComputeApiStandIn();
  api.templates.set("spot", { scheduling: { provisioningModel: "SPOT", preemptible: true } });
  const repository = await createGitRepository(lab);
  // The shape of vCluster's module: a counted instance in a child module, and no ID among the outputs, which
  // fail without the instance.
  await repository.commit({
    "main.tf": `
      provider "google" { project = "demo" }
      module "instance" {
        source   = "./instance"
        name     = var.vcluster.nodeClaim.metadata.name
        template = try(var.vcluster.properties.template, "on-demand")
      }
      output "link" { value = module.instance.link }`,
    "instance/main.tf": `
      variable "name" {}
      variable "template" {}
      resource "google_compute_instance_from_template" "this" {
        count                    = 1
        name                     = var.name
        zone                     = "europe-west1-b"
        source_instance_template = "projects/demo/global/instanceTemplates/\${var.template}"
      }
      output "link" { value = google_compute_instance_from_template.this[0].self_link }`,
  });
  await addGooglePlugin(join(lab.directory, "mirror"));
  const cloud = await offer({ nodeTemplate: { git: { repository: repository.path } } });
  const credentials = await serveGoogle(lab, api);
  await setCredentials(cloud.name, credentials);

  it("a machine has its native ID, is kept on a 403, and is lost once it is deleted", async ({ expect }) => {
    const machine = await cloud.running({ spec: { nativeProviderID: true } });
    expect((await machine.status())?.providerID).toBe(`gce://demo/europe-west1-b/${machine.name}`);
    const state = await client.get(Secrets, await getStateRef(machine));

    api.forbidden.add(machine.name);
    api.instances.delete(machine.name);
    await machine.setNotReady();
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ phase: "Available", reason: "CheckFailed", message: expect.stringContaining("403") });
    api.forbidden.delete(machine.name);
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Failed", reason: "MachineLost" });
    expect(await client.get(Secrets, await getStateRef(machine))).toEqual(state);
    await deleteAndWait(machine);
  });

  it("a machine that stays stopped fails, and is destroyed with its claim", async ({ expect }) => {
    const machine = await cloud.running();
    const listWrites = () => api.writes.filter((write) => write.endsWith(machine.name));
    api.instances.get(machine.name)!.status = "TERMINATED";
    await machine.setNotReady();
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Failed", reason: "MachineStopped" });
    expect(listWrites()).toEqual([`POST ${machine.name}`]);
    await deleteAndWait(machine);
    expect(listWrites()).toEqual([`POST ${machine.name}`, `DELETE ${machine.name}`]);
  });

  it("a spot machine that is off only for a reboot stays", async ({ expect }) => {
    const machine = await cloud.running({
      spec: { capacityType: "spot", properties: { template: "spot" } },
    });
    const instance = api.instances.get(machine.name)!;
    instance.status = "TERMINATED";
    await machine.setNotReady();
    await expect.poll(() => api.reads, POLL).toContain(`${machine.name} TERMINATED`);
    instance.status = "RUNNING";
    const finding = await until("the check", () => readFinding(machine), { timeoutMs: POLL.timeout });
    expect([finding, (await machine.status())?.phase]).toEqual(["running", "Available"]);
    await deleteAndWait(machine);
  });

  it("a spot claim fails, and leaves nothing, if its module builds on demand", async ({ expect }) => {
    const machine = await cloud.claim({ spec: { capacityType: "spot" } });
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Failed", reason: "NotSpot" });
    await expect.poll(() => api.writes, POLL).toContain(`DELETE ${machine.name}`);
  });
});

describe("a module that reports its machine's state", { concurrent: true, timeout: 240_000 }, () => {
  const FILE = "terraform_data.file.input";
  const inline = `${buildFileModule()}
    output "machine_state" { value = fileexists(${FILE}) ? file(${FILE}) : "gone" }`;

  it("is not believed that it is gone while the credentials differ from those that found it", async ({ expect }) => {
    const cloud = await offer({ nodeTemplate: { inline } });
    await setCredentials(cloud.name, { ACCOUNT: "first" });
    const machine = await cloud.running();
    await setCredentials(cloud.name, { ACCOUNT: "second" });
    rmSync(join(cloud.cloud, machine.name));
    await machine.setNotReady();
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ phase: "Available", message: expect.stringContaining("another account") });
    await setCredentials(cloud.name, { ACCOUNT: "first" });
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Failed", reason: "MachineLost" });
  });

  it("is believed that it is stopped, also with a backend of its own", async ({ expect }) => {
    const backend = `terraform {\n backend "local" { workspace_dir = ${JSON.stringify(join(lab.directory, "own"))} }\n}`;
    const cloud = await offer({ nodeTemplate: { inline: `${backend}\n${inline}` } });
    const machine = await cloud.running();
    writeFileSync(join(cloud.cloud, machine.name), "stopped");
    await machine.setNotReady();
    await expect.poll(machine.status, POLL).toMatchObject({ phase: "Failed", reason: "MachineStopped" });
  });

  it("is not checked without its state, and gets no empty one", async ({ expect }) => {
    const machine = await (await offer({ nodeTemplate: { inline } })).running();
    await client.delete(Secrets, await getStateRef(machine));
    await machine.setNotReady();
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ phase: "Available", message: expect.stringContaining("state is missing") });
    expect(await client.get(Secrets, await getStateRef(machine))).toBeUndefined();
  });
});

describe("a module with no known machine", { concurrent: true, timeout: 240_000 }, () => {
  it("says what to add, for a check and for a native ID", async ({ expect }) => {
    const cloud = await offer({ nodeTemplate: { inline: buildFileModule() } });
    const [plain, native] = await Promise.all([cloud.running(), cloud.claim({ spec: { nativeProviderID: true } })]);
    await plain.setNotReady();
    await expect
      .poll(plain.status, POLL)
      .toMatchObject({ phase: "Available", message: expect.stringContaining("output machine_resource") });
    await expect
      .poll(native.status, POLL)
      .toMatchObject({ reason: "NoProviderID", message: expect.stringContaining("output provider_id") });
    await expect.poll(cloud.files, POLL).toEqual([plain.name]);
  });

  it("gives its own ID, learns that it is spot, and has its environment's controller turned on", async ({ expect }) => {
    const ccm = 'var.vcluster.properties["vcluster.com/ccm-enabled"]';
    const network = buildFileModule({ name: '"network"', create: 'echo >>"$FILE.runs"' });
    const controller = buildFileModule({ name: '"controller"' }).replace(
      '"file" {',
      `"ccm" {\n count = ${ccm} ? 1 : 0`,
    );
    const node = buildFileModule({ content: 'var.vcluster.properties["karpenter.sh/capacity-type"]' });
    const nodeTemplate = {
      inline: `${node}\noutput "provider_id" { value = "lab:///\${basename(terraform_data.file.input)}" }`,
    };
    const cloud = await offer({ nodeTemplate, nodeEnvironmentTemplate: { inline: `${network}${controller}` } });
    const old = await cloud.running();
    const { templateHash } = (await cloud.published())!;
    expect(cloud.read("controller")).toBeUndefined();

    // This template must not reach the environment that exists.
    await cloud.change({ nodeTemplate, nodeEnvironmentTemplate: { inline: "# empty" } }, { providerID: "native" });
    await until("the controller", () => cloud.read("controller"), { timeoutMs: POLL.timeout });
    const spot = await cloud.running({ spec: { nativeProviderID: true, capacityType: "spot" } });
    expect((await spot.status())?.providerID).toBe(`lab:///${spot.name}`);
    expect([old.name, spot.name, "network.runs"].map(cloud.read)).toEqual(["on-demand", "spot", "\n"]);
    expect((await cloud.published())?.templateHash).toBe(templateHash);
  });
});
