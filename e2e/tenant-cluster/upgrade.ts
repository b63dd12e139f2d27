// A cluster whose address comes late and changes, that is upgraded by one minor version, and then restored.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ClusterHandle, PREVIOUS_KUBERNETES_VERSION, type TenantClusterEnvironment, until } from "@nodeyard/lab";
import { MachineClaims, NodeClaims, Nodes, Pods } from "@nodeyard/types";
import { buildDeployment, buildPools, findFailure, isReady, Release, SLOW, type Step } from "./release.ts";

const [OLD, NEW] = [`v${PREVIOUS_KUBERNETES_VERSION}`, "v1.34.3"];

const buildValues = (version: string) => ({
  controlPlane: { distro: { k8s: { version } } },
  join: { upgradeDelay: "1s" },
  privateNodes: buildPools(),
});

export function addUpgradeSteps(step: Step, env: TenantClusterEnvironment): void {
  const release = new Release(env, "old");
  const service = { namespace: "old", name: "old" };
  const upgrade = (version: string, ...flags: string[]) => release.install({ values: buildValues(version), flags });
  let tenant: ClusterHandle;
  const readVersion = async () => JSON.parse(await tenant.kubectl(["get", "--raw=/version"])).gitVersion;
  const listReady = async (app: string) =>
    (await tenant.client.list(Pods, { labelSelector: `app=${app}` })).filter(isReady);
  const listKubelets = async () =>
    (await tenant.client.list(Nodes)).map(({ status }) => status?.nodeInfo?.kubeletVersion);

  step("with no address yet, status says so and connect forwards a port", async ({ expect }) => {
    env.loadBalancer.hold(service);
    await upgrade(OLD);
    const connect = await env.lab.spawn("connect", release.buildCommand("nodeyard", "connect", "old"));
    await until("the forward", () => connect.log().includes("Ctrl-C"), SLOW);
    expect(await release.kubectl("config", "view", "--minify")).toContain("server: https://127.0.0.1:");
    expect(await release.kubectl("auth", "can-i", "*", "*")).toBe("yes\n");
    await expect.poll(() => release.nodeyard("status", "-n", "old")).toMatch(/Pending.*no address yet/s);
    await connect.stop("SIGINT");
    expect(await release.kubectl("config", "current-context")).toBe("host\n");
  });

  step("an address that arrives, and then changes, gets into the certificate and the join data", async ({ expect }) => {
    const [pod] = await release.listPods("controlPlanePods");
    const ca = join(env.lab.directory, "old-ca.crt");
    writeFileSync(ca, await release.readSecret("vc-old", "certificate-authority"));
    const curl = ["curl", "--silent", "--fail", "--noproxy", "*", "--max-time", "5", "--cacert", ca];
    for (const _ of ["arrives", "changes"]) {
      const address = await env.loadBalancer.assign(service);
      await expect.poll(async () => (await env.getStatus("old")).cluster?.endpoint).toBe(`${address}:443`);
      await until("the certificate", () => env.lab.traffic.runOutside(...curl, `https://${address}/readyz`));
      tenant ??= await env.connect("old");
      expect(await tenant.kubectl(["get", "configmap", "cluster-info", "-n", "kube-public", "-o", "yaml"])).toContain(
        `https://${address}:443`,
      );
    }
    expect((await release.listPods("controlPlanePods")).map(({ metadata }) => metadata.uid)).toEqual([
      pod!.metadata.uid,
    ]);
    await tenant.kubectl(["create", "--filename=-"], JSON.stringify(buildDeployment("web")));
    await until("the pod", async () => (await listReady("web")).length === 1, SLOW);
    expect(await listKubelets()).toEqual([OLD]);
  });

  step("a skipped minor version is refused", async ({ expect }) => {
    expect(await findFailure(upgrade("v1.35.0"))).toContain("pre-upgrade hooks failed");
    expect(await release.hostKubectl("logs", "job/old-upgrade-check")).toContain("would skip a minor version");
    expect([await readVersion(), (await release.listPods("controlPlanePods")).length]).toEqual([OLD, 1]);
  });

  step(
    "an upgrade takes a backup, upgrades the control plane and add-ons, and then replaces the node",
    async ({ expect }) => {
      const [etcd] = await release.listPods("etcdPods");
      await upgrade(NEW);
      await release.waitForPods("controlPlanePods", 1, ({ spec }) => spec!.containers[0]!.image!.endsWith(NEW));
      expect(await until("the version", readVersion)).toBe(NEW);
      expect(await release.nodeyard("backup", "old", "--list")).toMatch(new RegExp(`before-upgrade\\.backup.*${OLD}`));

      await until("the new node alone", async () => (await listKubelets()).join() === NEW, SLOW);
      const web = await until("the pod", async () => (await listReady("web"))[0], SLOW);
      expect(await until("exec", () => tenant.kubectl(["exec", web.metadata.name, "--", "hostname"]), SLOW)).toBe(
        `${web.metadata.name}\n`,
      );
      const images = await tenant.kubectl([
        "get",
        "daemonsets",
        "-n",
        "kube-system",
        "-o",
        "jsonpath={..containers[0].image}",
      ]);
      expect(images.split(" ")).toEqual(
        expect.arrayContaining([
          expect.stringContaining(`kube-proxy:${NEW}`),
          expect.stringContaining("proxy-agent:v0.34.0"),
        ]),
      );
      expect((await release.listPods("etcdPods"))[0]!.metadata.uid).toBe(etcd!.metadata.uid);
    },
  );

  step(
    "a downgrade is refused, by helm rollback too and without hooks, and the cluster keeps running",
    async ({ expect }) => {
      const [running] = await release.listPods("controlPlanePods");
      expect(await findFailure(release.helm("rollback", "1"))).toContain("old-upgrade-check");
      expect(await release.hostKubectl("logs", "job/old-upgrade-check")).toContain("would be a downgrade");

      // As that log advises.
      const history: { revision: number; status: string }[] = JSON.parse(
        await release.helm("history", "--output=json"),
      );
      await release.helm("rollback", String(history.find(({ status }) => status === "deployed")!.revision));

      await upgrade(OLD, "--no-hooks");
      await release.waitForRefusal(/would be a downgrade/);
      expect(await release.describe()).toMatchObject({ phase: "Available", version: NEW, wantedVersion: OLD });
      await expect
        .poll(() => release.hostKubectl("get", "events", "--field-selector=reason=StartRefused"))
        .toContain("downgrade");
      expect(await readVersion()).toBe(NEW);
      await upgrade(NEW, "--no-hooks");
      expect(await release.waitForPods("controlPlanePods", 1)).toMatchObject([
        { metadata: { uid: running!.metadata.uid } },
      ]);
    },
  );

  step("a restore keeps the older machine, and lets the pods of a newer one end first", async ({ expect }) => {
    const file = join(env.lab.directory, "old.backup.gz");
    await until("one machine", async () => (await release.listMachines()).length === 1, SLOW);
    const [older] = await release.listMachines();
    await release.nodeyard("backup", "old", file);
    const script = "trap 'sleep 5; echo ended >/host/ended; exit' TERM; while :; do sleep 1; done";
    const container = { command: ["sh", "-c", script], volumeMounts: [{ name: "host", mountPath: "/host" }] };
    const newer = buildDeployment("newer", container, { volumes: [{ name: "host", hostPath: { path: "/tmp" } }] });
    await tenant.kubectl(["create", "--filename=-"], JSON.stringify(newer));
    const name = (await until("the newer pod", async () => (await listReady("newer"))[0], SLOW)).spec!.nodeName!;

    await release.nodeyard("restore", "old", file, "--yes");
    // This reads the machine, so it is still on.
    expect(await until("the pod to end", () => env.machines.get(name).exec("cat", "/tmp/ended"), SLOW)).toBe("ended\n");
    const claim = { namespace: "old-machines", name };
    await until(
      "its drain",
      async () => (await env.host.client.get(MachineClaims, claim))?.metadata.deletionTimestamp,
      SLOW,
    );
    expect(await env.machines.get(name).exec("cat", "/tmp/ended")).toBe("ended\n");

    await env.host.client.patch(MachineClaims, claim, {
      metadata: { annotations: { "nodeyard.dev/skip-drain": "true" } },
    });
    await expect.poll(() => release.listMachines()).toEqual([older]);
    const web = await until("the older pod", async () => (await listReady("web"))[0], SLOW);
    expect(await until("exec", () => tenant.kubectl(["exec", web.metadata.name, "--", "hostname"]), SLOW)).toBe(
      `${web.metadata.name}\n`,
    );
    expect(web.spec!.nodeName).toBe(older);

    // As the manual says for an uninstall.
    await release.install({ values: { ...buildValues(NEW), privateNodes: { autoNodes: [] } } });
    await until(
      "no machine",
      async () => (await release.listMachines()).length + (await tenant.client.list(NodeClaims)).length === 0,
      SLOW,
    );
    await release.helm("uninstall");
  });
}
