// With a real API server and a real sshd. No deploy controller runs: the tests write its Addons.
import { createHash } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { installUpstream, type RealMachine, resolveInRepository, run, until } from "@nodeyard/lab";
import { describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { Addons, HelmCharts } from "../../packages/cli/src/manifests/live.ts";
import { createFolder, nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";

const lab = await labForFile(bestTier.tier);
const cluster = await lab.addCluster("rke2", { kind: "api-only" });
await installUpstream(cluster.client, { withStatus: [HelmCharts], without: [Addons] });
const buildConfigMap = (data: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata: {k: ${data}}\n`;

/** The HelmChart, and the values that helm-controller would mount for it from a Secret of its namespace. */
function readRendered(text: string) {
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  const chart = objects.find(({ kind }) => kind === "HelmChart");
  const [{ name, keys }] = chart.spec.valuesSecrets;
  const secret = objects.find(
    ({ kind, metadata }) =>
      kind === "Secret" && metadata.name === name && metadata.namespace === chart.metadata.namespace,
  );
  return { ...chart, valuesText: secret.stringData[keys[0]] };
}

describe("render", () => {
  it("puts a password into a Secret alone, in a file that no other user can read", async () => {
    const joinNode = {
      containerd: { registry: { auth: { "registry.example": { username: "u", password: "hunter2" } } } },
    };
    const values = { tenant: { kubeconfigSecret: "s" }, image: { registry: "r" }, privateNodes: { joinNode } };
    const cwd = createFolder({ "v.json": JSON.stringify(values) });
    const { err } = await nodeyard(["manifests", "render", "karpenter-shim", "-f", "v.json", "--output-dir=."], {
      cwd,
    });
    const file = join(cwd, "karpenter-shim.yaml");
    expect([err, statSync(file).mode & 0o777]).toEqual(["Wrote karpenter-shim.yaml.\n", 0o600]);
    const holders = parseAllDocuments(readFileSync(file, "utf8")).filter((each) => String(each).includes("hunter2"));
    expect(holders.map((each) => each.get("kind"))).toEqual(["Secret"]);
  });

  it.each([
    ["cloud-controller", "rented-servers/rke2.yaml", "image", true],
    ["nodeyard", "auto-nodes/host.yaml", "global.nodeyard.image", undefined],
  ])(
    "gives a HelmChart that the API server accepts, with a %s that Helm reads as its own",
    async (chart, example, key, bootstrap) => {
      const values = [`--values=${resolveInRepository("examples", example)}`, `--set=${key}.registry=r`];
      const { out } = await nodeyard(["manifests", "render", chart, "-n", "ny", ...values]);
      await cluster.kubectl(["create", "--validate=strict", "--filename=-"], out);
      const { metadata, spec, valuesText } = readRendered(out);
      expect(metadata.annotations).toEqual({ "rke2.cattle.io/inject-cluster-config": "false" });
      expect([spec.failurePolicy, spec.bootstrap, spec.targetNamespace]).toEqual(["abort", bootstrap, "ny"]);
      expect(spec.chartContent.length).toBeLessThan(700_000);

      const archive = join(createFolder({ "c.tgz": Buffer.from(spec.chartContent, "base64") }), "c.tgz");
      expect(await cluster.helm(["template", "r", archive, "--include-crds", "--values=-"], valuesText)).toBe(
        await cluster.helm(["template", "r", resolveInRepository("charts", chart), "--include-crds", ...values]),
      );
    },
  );

  it("passes --failure-policy on", async () => {
    const args = ["manifests", "render", "vm-provider", "--set=image.registry=r", "--failure-policy=retry"];
    expect(readRendered((await nodeyard(args)).out).spec.failurePolicy).toBe("retry");
  });

  it("gives the same bytes in any time zone and for any spelling of the values, and none for bad ones", async () => {
    const cwd = createFolder({
      "1.yaml": "mode: all\nimage: {registry: r, tag: 1.10}",
      "2.json": '{"image": {"tag": "1.10", "registry": "r"},\r\n "mode": "all"}',
      "3.yaml": "\nmode: al",
    });
    const render = (file: string, TZ = "UTC") =>
      nodeyard(["manifests", "render", "node-syncer", "-f", file], { cwd, env: { TZ } });
    const first = await render("1.yaml");
    expect(first.out).toContain('tag: "1.10"');
    await nodeyard(["manifests", "render", "node-syncer", "-f", "2.json", "--output-dir=out"], {
      cwd,
      env: { TZ: "Asia/Tokyo" },
    });
    expect(readFileSync(join(cwd, "out/node-syncer.yaml"), "utf8")).toBe(first.out);
    expect(await render("3.yaml")).toEqual({
      code: 2,
      out: "",
      err: expect.stringMatching(/^3.yaml:2: mode: .*\nimage.registry: is missing/),
    });
  });
});

it("check says whose version is live, and knows the cluster's own HelmCharts", async () => {
  const config =
    "apiVersion: helm.cattle.io/v1\nkind: HelmChartConfig\nmetadata: {name: other, namespace: kube-system}\n";
  const folder = createFolder({
    "a/x.yaml": buildConfigMap("a"),
    "b/x.yaml": buildConfigMap("b"),
    "a/c.yaml": config,
    "b/c.yaml": config,
  });
  const [a, b] = [join(folder, "a"), join(folder, "b")];
  await cluster.client.create(HelmCharts, { metadata: { namespace: "kube-system", name: "other" }, spec: {} });
  await cluster.client.create(Addons, {
    metadata: { namespace: "kube-system", name: "x" },
    spec: { checksum: createHash("sha256").update(buildConfigMap("b")).digest("hex") },
  });
  const args = ["manifests", "check", a, b, `--kubeconfig=${cluster.kubeconfig}`];
  expect((await nodeyardJson(args)).findings).toMatchObject([
    { kind: "Differs" },
    { kind: "NotLive", subject: "c.yaml" },
  ]);
  expect((await nodeyard(args)).out).toContain(`x.yaml is live as on ${b}.`);
});

it("check finds a HelmChart that abort has left stuck, and its fix uninstalls nothing", async () => {
  const folder = createFolder({
    "server/": "",
    "chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
    "chart/templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  {{ .Values.key }}: v",
  });
  const helm = (verb: string, key: string) =>
    cluster.helm([verb, "app", join(folder, "chart"), "--namespace=default", `--set=key=${key}`]);
  const uid = () =>
    cluster.kubectl(["--namespace=default", "get", "configmap/app", "--output=jsonpath={.metadata.uid}"]);
  const findings = async () =>
    (await nodeyardJson(["manifests", "check", join(folder, "server"), `--kubeconfig=${cluster.kubeconfig}`])).findings;
  await cluster.client.create(HelmCharts, {
    metadata: { namespace: "kube-system", name: "app" },
    spec: { failurePolicy: "abort", targetNamespace: "default" },
  });

  // The controller's Job installs if there is no release, and upgrades only one that is deployed.
  const uids = [];
  for (const [verb, status] of [
    ["install", "[]"],
    ["upgrade", '"status":"deployed"'],
  ] as const) {
    await expect(helm(verb, "not/valid")).rejects.toThrow("Invalid value");
    const stuck = await findings();
    expect(stuck).toMatchObject([{ kind: "ChartStuck", subject: "HelmChart.helm.cattle.io kube-system/app" }]);
    await cluster.kubectl(/`kubectl ([^`]+)`/.exec(stuck[0].message)![1]!.split(" "));
    expect(await cluster.helm(["list", "--namespace=default", "--output=json"])).toContain(status);
    await helm(verb, verb);
    uids.push(await uid());
  }
  expect([await findings(), uids[1]]).toEqual([[], uids[0]]);
});

it("check and push work over SSH, in the folder that the server has", async (context) => {
  requireRealMachines(context);
  const folder = createFolder({ "local/x.yaml": buildConfigMap("new") });
  const [key, config, local] = ["key", "config", "local"].map((name) => join(folder, name)) as [string, string, string];
  await run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  const file = "/var/lib/rancher/k3s/server/manifests/x.yaml";
  const settings = {
    disable_root: false,
    ssh_authorized_keys: [readFileSync(`${key}.pub`, "utf8").trim()],
    write_files: [{ path: file, content: buildConfigMap("old") }],
  };
  const machine = (await lab.boot({
    name: "server",
    resources: { cpu: 1, memory: "1Gi" },
    userdata: `#cloud-config\n${JSON.stringify(settings)}`,
  })) as RealMachine;
  await until("sshd", () => machine.exec("sh", "-c", "cloud-init status --wait; systemctl is-active ssh"));
  // The machine is reached from within its own network.
  const proxy = `nsenter --target ${machine.pid} --net ${lab.tools.machineRoot}/bin/busybox nc 127.0.0.1 %p`;
  writeFileSync(
    config,
    `ProxyCommand ${proxy}\nIdentityFile ${key}\nUserKnownHostsFile ${folder}/known\nStrictHostKeyChecking accept-new\n`,
  );
  const manifests = (verb: string, server = "ssh://root@server.invalid") =>
    nodeyard(["manifests", verb, local, server, `--ssh-config=${config}`, ...(verb === "push" ? ["--yes"] : [])]);

  expect(await manifests("check")).toMatchObject({ code: 1, out: expect.stringContaining("x.yaml differs") });
  expect(await manifests("push")).toMatchObject({ code: 0, out: expect.stringContaining("+data: {k: new}") });
  expect([(await manifests("check")).code, await machine.exec("cat", file)]).toEqual([0, buildConfigMap("new")]);
  expect(await manifests("check", "ssh://root@server.invalid:2222")).toMatchObject({
    code: 2,
    err: expect.stringContaining("Check that ssh logs in"),
  });
  expect(await manifests("check", "ssh://root@server.invalid/absent")).toMatchObject({
    code: 2,
    err: expect.stringContaining("there is no /absent"),
  });
});
