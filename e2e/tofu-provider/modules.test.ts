// What a module is given, and where it comes from.
import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { ARCH, until } from "@nodeyard/lab";
import {
  ClaimAnnotation,
  Events,
  Jobs,
  MachineClaims,
  NodeEnvironments,
  NodeProviders,
  Secrets,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { Modules } from "../../packages/tofu-provider/src/modules/modules.ts";
import { JOIN_SECRET } from "../support/provider.ts";
import { buildFileModule, createGitRepository, listStackObjects } from "../support/tofu.ts";
import { describeEnvironments } from "./environments.ts";
import { describeGceExample } from "./gce.ts";
import { describeGitLogins } from "./git-logins.ts";
import { describeSensitiveValues } from "./sensitive-values.ts";
import { deleteAndWait, POLL, setUpTofuProvider } from "./setup.ts";

const env = await setUpTofuProvider();
const { lab, host, offer, logs } = env;
const { client } = host;
const containing = (text: string) => expect.stringContaining(text);
const CLOUD_KEY = "s3cret-cloud-key";
const createCredentials = (provider: string, name: string, stringData: Record<string, string>, rest = {}) =>
  client.create(Secrets, {
    metadata: { namespace: "nodeyard", name, labels: { "terraform.vcluster.com/provider": provider }, ...rest },
    stringData,
  });

describe.concurrent("a module", () => {
  it("gets var.vcluster in its old and its new form, as JSON that is never evaluated", async ({ expect }) => {
    const hostile = '${file("/etc/hostname")} %{ if true }" $(false) \\';
    const infrastructure = {
      inline: 'output "subnets" { value = ["a", "b"] }\noutput "version" { value = var.vcluster.kubeVersion }',
    };
    const nodeTemplate = {
      inline: `${buildFileModule({ content: "jsonencode(var.vcluster)" })}\noutput "addresses" { value = ["10.1.2.3", "none"] }`,
    };
    const cloud = await offer(
      { nodeTemplate, nodeEnvironmentTemplate: { infrastructure } },
      { zone: "a,b", note: hostile, "terraform.vcluster.com/credentials": "*" },
    );
    const machine = await cloud.running({
      properties: { zone: "b" },
      annotations: { [ClaimAnnotation.version]: "v1.34.3+k3s1" },
    });
    const properties = {
      zone: "b",
      "topology.kubernetes.io/zone": "b",
      note: hostile,
      "vcluster.com/ccm-enabled": "false",
    };
    const environment = {
      metadata: { name: `team.${cloud.name}` },
      outputs: { subnets: ["a", "b"], infrastructure: { subnets: ["a", "b"], version: "v1.34.3" } },
    };
    expect(JSON.parse(cloud.read(machine.name)!)).toMatchObject({
      name: "team",
      namespace: "claims",
      instance: { metadata: { name: "team", namespace: "claims" } },
      nodeProvider: { metadata: { name: cloud.name } },
      kubeVersion: "v1.34.3",
      properties,
      requirements: properties,
      userData: `#cloud-config\n# ${JOIN_SECRET}`,
      nodeClaim: { metadata: { name: machine.name }, spec: { properties: { zone: "b" } } },
      nodeType: { spec: { properties: { note: hostile }, resources: { cpu: "2", memory: "4Gi", pods: "110" } } },
      nodeEnvironment: environment,
      networkEnvironment: environment,
    });
    expect((await machine.status())?.addresses).toEqual([{ type: "InternalIP", address: "10.1.2.3" }]);
  });

  it("comes from a branch, a tag or a commit, and drifts only with its own folders", async ({ expect }) => {
    const repository = await createGitRepository(lab);
    const root = 'module "file" {\n  source = "../shared"\n  vcluster = var.vcluster\n}\n';
    const shared = (content: string) => ({
      "shared/main.tf": `variable "vcluster" {}\n${buildFileModule({ content: `"${content}"` })}`,
    });
    // So large that only the module's folders are kept.
    const commit = await repository.commit({
      "node/main.tf": root,
      ...shared("first"),
      "video.bin": randomBytes(900_000),
    });
    await repository.commit(shared("second"));
    await repository.git("tag", "v2");
    await repository.commit(shared("third"));
    const git = { repository: repository.path, subPath: "node", fetchInterval: "1s" };
    const from = (revision: object) => offer({ nodeTemplate: { git: { ...git, ...revision } } });
    const clouds = await Promise.all([{ commit }, { tag: "v2" }, { branch: "main" }].map(from));
    const contents = await Promise.all(clouds.map(async ({ running, read }) => read((await running()).name)));
    expect(contents).toEqual(["first", "second", "third"]);

    const { published, change } = clouds[2]!;
    const readHash = async (revision: object) => {
      const { metadata } = await change({ nodeTemplate: { git: { ...git, ...revision } } });
      await until(
        "the node types",
        async () => (await client.get(NodeProviders, metadata))?.status?.observedGeneration === metadata.generation,
      );
      return until("the module", async () => (await published())?.templateHash);
    };
    const hash = await readHash({});
    expect(await readHash({ commit: await repository.commit({ "README.md": "words" }) })).toBe(hash);
    await readHash({ branch: "main" });
    await repository.commit(shared("fourth"));
    await expect.poll(async () => (await published())?.templateHash, POLL).toSatisfy((next) => next && next !== hash);
    await expect
      .poll((await from({ tag: "v9" })).published, POLL)
      .toMatchObject({ available: 0, reason: "ModuleUnavailable", message: containing("has no v9") });
  });

  it("destroys its machine as it was, after its repository and its NodeProvider have been deleted", async ({
    expect,
  }) => {
    const repository = await createGitRepository(lab);
    await repository.commit({ "main.tf": buildFileModule({ destroy: 'echo first >"$FILE.by"' }) });
    const cloud = await offer({ nodeTemplate: { git: { repository: repository.path } } });
    const machine = await cloud.running();
    rmSync(repository.path, { recursive: true });
    await client.delete(NodeProviders, { name: cloud.name });
    await deleteAndWait(machine);
    expect([cloud.files(), await listStackObjects(host, `${machine.name}-`)]).toEqual([[`${machine.name}.by`], []]);
  });

  it("is not taken from an earlier process's clone while git is down, unless its commit is given", async ({
    expect,
  }) => {
    const repository = await createGitRepository(lab);
    const commit = await repository.commit({ "main.tf": buildFileModule() });
    const options = {
      namespace: "nodeyard",
      directory: join(lab.directory, "clones"),
      log: lab.log,
      signal: lab.closed,
    };
    const afterRestart = (revision = {}) =>
      new Modules(client, options).resolve({ git: { repository: repository.path, ...revision } });
    const { revision } = await afterRestart();
    rmSync(repository.path, { recursive: true });
    await expect(afterRestart()).rejects.toMatchObject({
      reason: "ModuleUnavailable",
      message: containing("cannot fetch"),
    });
    expect(await afterRestart({ commit })).toMatchObject({ revision });
  });

  it("is fetched with a token that shows in no message", async ({ expect, onTestFinished }) => {
    const repository = await createGitRepository(lab);
    await repository.commit({ "main.tf": buildFileModule() });
    await repository.git("update-server-info");
    const server = createServer(({ headers, url = "" }, response) => {
      if (headers.authorization !== `Basic ${btoa(`git:${CLOUD_KEY}`)}`) return void response.writeHead(403).end();
      try {
        response.end(readFileSync(join(repository.path, ".git", url.replace(/\?.*/, ""))));
      } catch {
        response.writeHead(404).end();
      }
    });
    onTestFinished(() => void server.close());
    const port = await lab.port();
    server.listen(port, "127.0.0.1");
    const git = {
      repository: `http://127.0.0.1:${port}`,
      credentials: { secretName: "git-token", secretNamespace: "vcluster-platform", key: "pat" },
    };
    const cloud = await offer({ nodeTemplate: { git } });
    await expect
      .poll(cloud.published, POLL)
      .toMatchObject({ message: containing("git-token with the git credentials is not in nodeyard") });
    await client.create(Secrets, {
      metadata: { namespace: "nodeyard", name: "git-token" },
      stringData: { pat: CLOUD_KEY },
    });
    await expect.poll(cloud.published, POLL).toHaveProperty("templateHash");
  });

  it("gets credentials from the provider's namespace alone, and they are redacted from its errors", async ({
    expect,
  }) => {
    const create = 'echo "$KEY/$PLANTED" >>"$FILE" && echo "denied for $KEY, $CONTENT" && false';
    const inline = `variable "account" {}\n${buildFileModule({ content: '"${var.account} ${var.vcluster.userData}"', create, destroy: 'cp "$FILE" "$FILE.was"' })}`;
    const cloud = await offer({ nodeTemplate: { inline } });
    await createCredentials(cloud.name, "key", { KEY: CLOUD_KEY });
    await createCredentials(
      cloud.name,
      "account",
      { account: "s3cret-account" },
      { annotations: { "terraform.vcluster.com/type": "vars" } },
    );
    await createCredentials(cloud.name, "planted", { PLANTED: "yes" }, { namespace: "other" });
    const machine = await cloud.claim();
    await expect.poll(machine.status, POLL).toMatchObject({
      phase: "Failed",
      reason: "ApplyFailed",
      message: containing("denied for [redacted], [redacted] [redacted]"),
    });
    // It is destroyed although nobody has deleted its claim.
    await expect.poll(cloud.files, POLL).toEqual([`${machine.name}.was`]);
    expect(cloud.read(`${machine.name}.was`)).toMatch(new RegExp(`^s3cret-account [^]*${CLOUD_KEY}/\n$`));

    const planted = await cloud.claim({ properties: { "terraform.vcluster.com/credentials": "other/planted" } });
    await expect.poll(planted.status, POLL).toMatchObject({ reason: "CredentialsMissing" });
  });

  it("with a backend of its own gets a workspace for each machine", async ({ expect }) => {
    const states = join(lab.directory, "states");
    const inline = `terraform {\n  backend "local" {\n    workspace_dir = "${states}"\n  }\n}\nvariable "vcluster" {\n  sensitive = true\n}\n${buildFileModule()}`;
    const cloud = await offer({ nodeTemplate: { inline } });
    const [first, second] = await Promise.all([cloud.running(), cloud.running()]);
    expect(readFileSync(join(states, `${first.name}.claims.node`, "terraform.tfstate"), "utf8")).toContain(first.name);
    expect(await listStackObjects(host, `tfstate-default-tofu-${first.name}-`)).toEqual([]);
    await deleteAndWait(first);
    expect(cloud.files()).toEqual([second.name]);
  });

  it("gets its plugins from the mirror once, and its claim can be deleted although it could never be planned", async ({
    expect,
  }) => {
    const cloud = await offer({ nodeTemplate: { inline: 'resource "inert_thing" "a" {}' } });
    const outcome = async () => {
      const machine = await cloud.claim();
      await expect.poll(machine.status, POLL).toMatchObject({ phase: "Failed" });
      const { reason, message } = (await machine.status())!;
      await deleteAndWait(machine);
      return `${reason} ${message}`;
    };
    const folder = join(lab.directory, "mirror/registry.opentofu.org/hashicorp/inert");
    expect(await outcome()).toMatch(/^InitFailed .*\/mirror/);
    mkdirSync(folder, { recursive: true });
    const zip = join(folder, `terraform-provider-inert_1.0.0_${process.platform}_${ARCH}.zip`);
    const repository = await createGitRepository(lab);
    await repository.git(
      "archive",
      `--output=${zip}`,
      await repository.commit({ "terraform-provider-inert_v1.0.0": "no program" }),
    );
    expect(await outcome()).toMatch(/^ApplyFailed .*instantiate provider/);
    writeFileSync(zip, "A second download would fail.");
    expect(await outcome()).toMatch(/^ApplyFailed .*instantiate provider/);
  });
});

describeEnvironments(env);
describeGitLogins(env);
describeSensitiveValues(env);
describeGceExample(env);

it("no secret has reached a log, a status, an event or a Job", async () => {
  const objects = await Promise.all([
    client.list(MachineClaims),
    client.list(NodeProviders),
    client.list(NodeEnvironments),
    client.list(Events),
    client.list(Jobs),
  ]);
  expect(logs()).toContain("denied for [redacted]");
  expect(JSON.stringify(objects) + logs()).not.toMatch(/s3cret/i);
});
