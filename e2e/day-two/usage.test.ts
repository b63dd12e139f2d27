// What `nodeyard usage` bills, with the real Karpenter, and vm-provider under its chart's RBAC rules.
import { AutoNodesEnvironment, SMALL } from "@nodeyard/lab";
import {
  ClaimAnnotation,
  ConfigMaps,
  findCondition,
  MachineClaims,
  NodeProviders,
  parseUsageRecord,
} from "@nodeyard/types";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Report } from "../../packages/cli/src/usage/report.ts";
import { refuseWrites } from "../support/admission-policy.ts";
import { startApiProxy } from "../support/api-proxy.ts";
import { poolsConfig } from "../support/auto-nodes.ts";
import { backUpAndDelete, forceDelete } from "../support/backup.ts";
import { nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { installProvider } from "../support/provider.ts";
import {
  createUsageFixture,
  getNow,
  getRecordRef,
  HOUR,
  listReasons,
  PER_SECOND,
  toTime,
  waitForNextSecond,
} from "../support/usage.ts";

const lab = await labForFile();
const [env, host] = await Promise.all([AutoNodesEnvironment.start(lab), lab.addCluster("vm-host")]);
const { client } = host;
await host.addNamespace("vms");
const [options] = await Promise.all([
  installProvider(host, "vm-provider", { vmNamespaces: ["vms"] }, ["claims", "other"]),
  lab.addKubeVirt(host),
  lab.addNode(host, "hypervisor"),
]);
let service = await lab.startService("vm-provider", options);

const { onHost, runUsage, readMachines, offer, claim, readBilledLives, forgetMachines, makeOld } =
  createUsageFixture(host);
await offer("vms", { t: PER_SECOND });

async function whileKilled<T>(work: () => Promise<T>): Promise<T> {
  await service.stop("SIGKILL");
  const result = await work();
  service = await lab.startService("vm-provider", options);
  return result;
}

describe.concurrent("while the provider runs", () => {
  it("Karpenter prefers 0.134 to 0.2, and the bill outlasts the type and the shim", async ({ expect }) => {
    // Were prices rounded to whole numbers, the first name would win.
    const dear = { name: "a-dear", resources: SMALL, cost: 0.2 };
    await env.applyProvider("fractions", [dear, { name: "cheap", resources: SMALL, cost: 0.134 }]);
    await env.host.addNamespace("team-machines");
    await env.startShim(poolsConfig({ fractions: {} }, { claimNamespace: "team-machines" }));
    await env.deploy("fractions");
    await expect.poll(() => env.listPodNodes("fractions")).toHaveLength(1);
    expect(await env.listClaims("fractions")).toMatchObject([{ spec: { typeRef: "cheap" }, status: { cost: 0.134 } }]);

    await env.shim!.stop();
    await env.applyProvider("fractions", [dear]);
    await waitForNextSecond();
    const { metadata, status } = (await env.listClaims("fractions"))[0]!;
    expect(status?.cost).toBe(0.134);
    await env.host.client.patch(MachineClaims, metadata, {
      metadata: { annotations: { [ClaimAnnotation.skipDrain]: "true" } },
    });
    await env.host.client.delete(MachineClaims, metadata);
    await expect.poll(() => env.listClaims("fractions")).toEqual([]);

    const { rows }: Report = await nodeyardJson(["usage", "-n", "team", `--kubeconfig=${env.host.kubeconfig}`]);
    expect(rows).toMatchObject([{ tenant: "team", namespace: "team-machines", pool: "fractions", type: "cheap" }]);
    expect(rows[0]!.machineHours).toBeGreaterThan(0);
    expect(rows[0]!.cost).toBeCloseTo(rows[0]!.machineHours * 0.134, 5);
  });

  it("each machine keeps its price, a refused claim costs nothing, and namesakes stay apart", async ({ expect }) => {
    await offer("changing", { t: 0.134 });
    const first = await claim("twin", { provider: "changing" });
    await offer("changing", { t: 0.25 });
    const second = await claim("twin", { provider: "changing", namespace: "other" });
    await offer("changing", { other: undefined });
    const refused = await claim("twin", { provider: "changing", pool: "refused" });
    const byDefault = await claim("default", { provider: "changing", type: "other" });
    const costs = await Promise.all(
      [first, second, refused, byDefault].map(async ({ read }) => (await read())?.status?.cost),
    );
    // By default, 10 for the VM's one core and a little for its memory.
    expect(costs).toEqual([0.134, 0.25, undefined, 11]);

    // Both run through the whole window, and one has gone when it is asked for.
    const since = await waitForNextSecond();
    await waitForNextSecond();
    await Promise.all([first.remove(), refused.remove()]);
    const window = [`--since=${toTime(since)}`, `--until=${toTime(since + 1)}`, "--tenant=twin"];
    expect((await runUsage(...window)).rows).toMatchObject([
      { namespace: "claims", pool: "p", machineHours: 0.000278, cost: 0.000037 },
      { namespace: "other", pool: "p", machineHours: 0.000278, cost: 0.000069 },
    ]);
    expect((await runUsage(...window, "-n", "other")).tenants).toMatchObject([{ namespace: "other" }]);
  });

  it("prints a table, JSON and CSV, in which a tenant's text stays text", async ({ expect }) => {
    const machine = await claim("007", { pool: '=HYPERLINK("x","\u001b[2J")' });
    const since = await waitForNextSecond();
    await waitForNextSecond();
    await machine.remove();
    const times = [since, since + 1].map((time) => toTime(time).replace(".000", ""));
    const args = ["usage", onHost, "--tenant=007", `--since=${times[0]}`, `--until=${times[1]}`];
    const [table, csv] = await Promise.all([nodeyard(args), nodeyard([...args, "-o", "csv"])]);
    expect(table.out).toMatch(/^007 +claims +=HYPERLINK\("x","\?\[2J"\) +vms +t +0\.000278 +1$/m);
    expect(csv).toEqual({
      code: 0,
      err: "",
      out: `tenant,namespace,pool,provider,type,machineHours,cost,unpricedHours,since,until\r\n'007,claims,"'=HYPERLINK(""x"",""?[2J"")",vms,t,0.000278,1,0,${times.join()}\r\n`,
    });
    const month = await runUsage("--tenant=007");
    expect(month.warnings).toEqual([
      { reason: "BeforeRecord", message: expect.stringContaining("vm-provider in nodeyard") },
    ]);
  });

  it("a draining machine counts until it is gone, and a lost one until it is lost", async ({ expect }) => {
    const [draining, lost] = await Promise.all([
      claim("draining", { annotations: { [ClaimAnnotation.drainTimeout]: "1h" } }),
      claim("lost"),
    ]);
    await Promise.all([client.delete(MachineClaims, draining.ref), lost.removeVm()]);
    await expect.poll(async () => (await lost.read())?.status?.reason).toBe("MachineLost");
    const later = await waitForNextSecond();
    await client.patch(MachineClaims, draining.ref, {
      metadata: { annotations: { [ClaimAnnotation.skipDrain]: "true" } },
    });
    await Promise.all([lost.remove(), expect.poll(draining.read).toBeUndefined()]);
    expect((await readBilledLives("draining")).machines.map(({ end }) => end >= later)).toEqual([true]);
    expect((await readBilledLives("lost")).machines.map(({ end }) => end < later)).toEqual([true]);
  });

  it("a burst shares its writes", async ({ expect }) => {
    const machines = await Promise.all(Array.from({ length: 12 }, () => claim("burst")));
    await Promise.all(machines.map(({ remove }) => remove()));
    expect((await readBilledLives("burst")).machines).toHaveLength(12);
    expect(parseUsageRecord((await client.get(ConfigMaps, getRecordRef("burst")))!)?.revision).toBeLessThan(2 * 12);
  });
});

describe("when the provider is killed", { sequential: true }, () => {
  it("each machine counts once, from its start to its end", async () => {
    await offer("old", { t: PER_SECOND });
    const tenants = ["restored", "forced", "unseen", "recorded"];
    const [restored, forced, unseen, recorded] = await Promise.all([
      claim("restored", { provider: "old" }),
      claim("forced"),
      claim("unseen"),
      claim("recorded"),
    ]);
    const readAll = () => Promise.all(tenants.map((tenant) => readMachines(tenant)));
    await expect.poll(async () => (await readAll()).flat()).toHaveLength(4);
    const starts = (await readAll()).flat().map(({ start }) => start);
    // Another's finalizer keeps the claim, as a kill after the record's write would.
    const [finalizer] = (await recorded.read())!.metadata.finalizers!;
    await client.patch(MachineClaims, recorded.ref, { metadata: { finalizers: [finalizer!, "example.com/hold"] } });
    await client.delete(MachineClaims, recorded.ref);
    await expect.poll(async () => (await recorded.read())?.metadata.finalizers).toEqual(["example.com/hold"]);
    await offer("old", { t: 1 });

    const restarted = await whileKilled(async () => {
      await (
        await backUpAndDelete(client, MachineClaims, restored.ref)
      )();
      await forceDelete(client, MachineClaims, forced.ref);
      // As if the provider had been killed just after it destroyed the machine.
      await Promise.all([client.delete(MachineClaims, unseen.ref), unseen.removeVm()]);
      return waitForNextSecond();
    });
    await expect
      .poll(async () => (await restored.read())?.status)
      .toMatchObject({ phase: "Available", cost: PER_SECOND });
    await Promise.all([restored.remove(), forceDelete(client, MachineClaims, recorded.ref)]);
    await expect
      .poll(async () => (await readAll()).flat().map(({ state }) => state))
      .toEqual(tenants.map(() => "Gone"));

    const bills = await Promise.all(tenants.map(readBilledLives));
    expect(bills.flatMap(({ machines }) => machines.map(({ start }) => start))).toEqual(starts);
    expect(bills.map(({ machines: [machine], reasons }) => [machine!.end >= restarted, reasons])).toEqual([
      [true, []],
      [true, []],
      [false, ["EndUnknown"]],
      [false, []],
    ]);
  });

  it("after every one of its writes, a machine still counts once", async () => {
    const killedAfter: string[] = [];
    let restarting = Promise.resolve();
    let isKilling = true;
    onTestFinished(() => void (isKilling = false));
    const record = getRecordRef("killed").name;
    const restart = async (write: string, writer: typeof service) => {
      // Each new leader repeats some writes, such as the VM's deletion, and must get past them in the end.
      const isRepeated = !write.endsWith("machineclaims") && killedAfter.filter((each) => each === write).length >= 2;
      if (!isKilling || isRepeated || writer !== service) return;
      killedAfter.push(write);
      await service.stop("SIGKILL");
      service = await lab.startService("vm-provider", { ...options, kubeconfig });
    };
    const kubeconfig = await startApiProxy(lab, host, ({ method, url = "" }) => {
      // Not after a heartbeat, which each leader writes anew.
      const step = new RegExp(`machineclaims|virtualmachines|ledger|${record}|configmaps\\?`).exec(url)?.[0];
      const writer = service;
      if (method === "GET" || url.includes("dryRun") || !step) return undefined;
      return { after: () => (restarting = restarting.then(() => restart(`${method} ${step}`, writer))) };
    });
    await service.stop();
    service = await lab.startService("vm-provider", { ...options, kubeconfig });

    const before = getNow();
    const machine = await claim("killed");
    const running = await waitForNextSecond();
    await machine.remove();
    isKilling = false;
    await restarting;
    const { machines } = await readBilledLives("killed");
    expect(
      machines.map(({ start, end, state }) => [before <= start && start < running && running <= end, state]),
    ).toEqual([[true, "Gone"]]);
    expect(killedAfter).toEqual(expect.arrayContaining(["PUT machineclaims", "PUT ledger", `PUT ${record}`]));
  });

  it("a claim of release 0.1 gets its price and its hours, and so does one whose build was not saved", async () => {
    await offer("shrinking", { t: 0.134, removed: 5 });
    const machines = await Promise.all([
      claim("legacy", { provider: "shrinking" }),
      claim("legacy", { provider: "shrinking", type: "removed" }),
      claim("legacy", { provider: "shrinking", pool: "unsaved" }),
    ]);
    await offer("shrinking", { t: 0.134 });
    const start = getNow() - 20 * HOUR;
    const window = ["--tenant=legacy", `--since=${toTime(start - HOUR)}`, `--until=${toTime(start + 10 * HOUR)}`];
    await expect.poll(() => readMachines("legacy")).toHaveLength(3);
    await whileKilled(async () => {
      await forgetMachines("legacy");
      await Promise.all(machines.map(({ ref }, at) => makeOld(ref, start, { isBuildSaved: at < 2 })));
      // The claims alone tell of running machines.
      expect((await runUsage(...window)).total).toEqual({ machineHours: 20, cost: 1.34, unpricedHours: 10 });
    });
    await expect.poll(async () => (await machines[0].read())?.status?.cost).toBe(0.134);
    await Promise.all(machines.map(({ remove }) => remove()));
    const report = await runUsage(...window);
    expect(report.rows).toMatchObject([
      { pool: "p", type: "removed", machineHours: 10, cost: null, unpricedHours: 10 },
      { pool: "p", type: "t", machineHours: 10, cost: 1.34 },
      { pool: "unsaved", type: "t", machineHours: 10, cost: 1.34 },
    ]);
    expect(listReasons(report)).toEqual(["PriceUnknown"]);
  });

  it("a record that is missing, unreadable or refused is named, and holds no claim for good", async () => {
    const [deleted, garbled, refused] = await Promise.all([claim("deleted"), claim("garbled"), claim("refused")]);
    const readIndex = async () =>
      (await client.get(ConfigMaps, { namespace: "nodeyard", name: "vm-provider-usage" }))?.data?.usage;
    for (const tenant of ["deleted", "garbled", "refused"]) await expect.poll(readIndex).toContain(`"${tenant}"`);
    await whileKilled(async () => {
      await client.delete(ConfigMaps, getRecordRef("deleted"));
      await client.patch(ConfigMaps, getRecordRef("garbled"), { data: { usage: "{" } });
      for (const [tenant, text] of [
        ["deleted", "is missing"],
        ["garbled", "cannot be read"],
      ] as const) {
        const { code, err } = await nodeyard(["usage", onHost, `--tenant=${tenant}`]);
        expect([code, err]).toEqual([1, expect.stringContaining(`${getRecordRef(tenant).name} ${text}`)]);
      }
      await waitForNextSecond();
    });
    const ref = getRecordRef("refused");
    const example = { metadata: { namespace: "nodeyard", name: "example" } };
    const allow = await refuseWrites(client, ConfigMaps, `object.metadata.name in ['${ref.name}', 'example']`, example);
    await Promise.all([deleted, garbled, refused].map(({ remove }) => remove()));
    const readCondition = async () =>
      findCondition((await client.get(NodeProviders, { name: "vms" }))!, "UsageRecorded")?.status;
    await expect.poll(readCondition).toBe("False");
    expect(listReasons(await runUsage("--tenant=refused"))).toContain("NotWritten");
    expect((await client.get(ConfigMaps, getRecordRef("garbled")))?.data).toEqual({ usage: "{" });

    // What was kept in memory is written once it can be.
    await allow();
    await expect.poll(() => readMachines("refused")).toMatchObject([{ state: "Gone" }]);
    await whileKilled(() => client.delete(ConfigMaps, getRecordRef("garbled")));
    await expect.poll(readCondition).toBe("True");
    expect(await readBilledLives("deleted")).toMatchObject({
      machines: [{ state: "Gone" }],
      reasons: ["NotWritten", "RecordLost"],
    });
  });
});
