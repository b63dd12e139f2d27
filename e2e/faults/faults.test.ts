// NODEYARD_FAULTS=500 makes it the long run, and NODEYARD_SEED picks other faults.
import { repeat } from "@nodeyard/kube";
import { BUSYBOX_IMAGE, createRandom, LoadGenerator } from "@nodeyard/lab";
import { NodeClaims, Nodes, PersistentVolumeClaims, Pods, Secrets, Services } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { SEED } from "../support/seed.ts";
import { Checker } from "./checker.ts";
import { injectAll, scheduleFaults, startFaultEnvironment } from "./faults.ts";
import { listCrdDeletions, listKubeconfigSwaps, listLedgerDeletions } from "./operator-errors.ts";
import { createTenantRestore, restoreHost } from "./restores.ts";

const COUNT = Number(process.env.NODEYARD_FAULTS ?? 36);
/** Under constant faults hardly a machine is finished. A pause between waves lets each wave meet new builds and removals. */
const WAVE = 50;
const lab = await labForFile();
const { env, faults, backEnds } = await startFaultEnvironment(lab, createRandom(SEED));
const { host, shared, one, two } = env.clusters;
const generators = [shared, one, two].map(
  (tenant, index) =>
    new LoadGenerator(tenant, createRandom(SEED + 1000 * (index + 1)), tenant === shared ? "pods" : "machines"),
);
const checker = new Checker(env, generators);
faults.push(
  ...generators.map((generator) => createTenantRestore(generator, checker)),
  ...[one, two].flatMap((tenant) => listCrdDeletions(tenant, checker)),
  ...listLedgerDeletions(env),
  ...listKubeconfigSwaps(env),
);
/** A type that has failed often is in back-off for up to ten minutes. */
const LONG_POLL = { interval: 1000, timeout: 720_000 };

async function runWave(wave: ReturnType<typeof scheduleFaults>) {
  const stop = new AbortController();
  const generating = generators.map((generator) =>
    repeat(stop.signal, 4000, async () => {
      await checker.drains.movePods(generator).catch(() => undefined);
      await generator.step();
    }),
  );
  backEnds.areFlaky = true;
  await injectAll(wave, ({ kind, target }) => lab.log.info({ kind, target }, "fault")).finally(() => stop.abort());
  backEnds.areFlaky = false;
  await Promise.all(generating);
}

/** Gives the tenant `two` a pod that has long run on a node, and deletes that node's NodeClaim. */
async function drainAnchor() {
  const [nodeName, subresource] = ["two-vms-x", "status"];
  const pod = await two.client.create(Pods, {
    metadata: { namespace: "default", name: "anchor" },
    spec: { nodeName, containers: [{ name: "a", image: BUSYBOX_IMAGE }] },
  });
  await two.client.patch(Pods, pod.metadata, { status: { startTime: "2020-01-01T00:00:00Z" } }, { subresource });
  const { metadata } = await two.client.create(NodeClaims, {
    metadata: { name: nodeName },
    spec: { nodeClassRef: { group: "nodeyard.dev", kind: "MachineClass", name: "two-vms" }, requirements: [] },
  });
  await two.client.patch(NodeClaims, metadata, { status: { nodeName } }, { subresource });
  await two.client.delete(NodeClaims, metadata);
}

describe(`with the seed ${SEED}`, { sequential: true, timeout: 1_500_000 + COUNT * 10_000 }, () => {
  it(`${COUNT} faults break no invariant, and after each wave all desired pods run`, async () => {
    await expect.poll(() => checker.listMissing(), LONG_POLL).toEqual([]);
    const plan = scheduleFaults(faults, COUNT, createRandom(SEED));
    for (let first = 0; first < plan.length; first += WAVE) {
      await restoreHost(env, checker);
      await runWave(plan.slice(first, first + WAVE));
      await expect.poll(() => checker.listMissing(), LONG_POLL).toEqual([]);
      expect([...checker.violations]).toEqual([]);
      lab.log.info({ machines: checker.built.size }, "converged");
    }
    expect(checker.built.size).toBeGreaterThan(COUNT / WAVE);
    expect(new Set(plan.map(({ fault }) => fault.kind))).toEqual(new Set(faults.map(({ kind }) => kind)));
    expect(backEnds.failed).toBeGreaterThan(0);
  });

  it("nothing is left once no pod is desired, and no service has stopped by itself", async () => {
    for (const { desired } of generators) desired.clear();
    await expect.poll(() => checker.listMissing().then(() => checker.listLeftovers()), LONG_POLL).toEqual([]);
    expect([[...checker.violations], lab.signal.reason]).toEqual([[], undefined]);
    lab.log.info(
      {
        faults: COUNT,
        failedCalls: backEnds.failed,
        machines: checker.built.size,
        changes: generators.map(({ changes }) => changes),
      },
      "survived",
    );
  });

  it("the checker finds each kind of damage when it is done on purpose", async () => {
    await Promise.all(
      env.replicas
        .filter(({ service }) => service !== "placement-webhook")
        .map(({ process }) => process.stop("SIGKILL")),
    );
    for (const name of ["two-cloud-x", "two-cloud-y", "two-cloud-y"])
      await lab.boot({ name, resources: {}, userdata: "" });
    generators[1]!.desired.add("anchor");
    await generators[1]!.reconcile();
    await one.client.delete(Pods, { namespace: "default", name: "anchor" });
    await two.client.create(Nodes, { metadata: { name: "one-vms-x" } });
    await shared.client.delete(Nodes, { name: "host-a" });
    // Without vCluster's label, no policy governs it.
    await host.client.create(Pods, {
      metadata: { namespace: "shared", name: "stray" },
      spec: { nodeName: "host-b", containers: [{ name: "a", image: BUSYBOX_IMAGE }] },
    });
    await host.client.create(PersistentVolumeClaims, {
      metadata: { namespace: "vms", name: "disk" },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    });
    await host.client.create(Secrets, { metadata: { namespace: "two-machines", name: "join" } });
    await two.client.create(Secrets, { metadata: { namespace: "kube-system", name: "bootstrap-token-abcdef" } });
    await host.client.create(Services, {
      metadata: { namespace: "two", name: "mirror" },
      spec: { ports: [{ port: 80 }] },
    });

    const mirror = { metadata: { namespace: "one", name: "anchor" }, spec: { ports: [{ port: 80 }] } };
    await host.client.delete(Services, (await host.client.create(Services, mirror)).metadata);
    await drainAnchor();

    await expect
      .poll(() => [...checker.violations].sort())
      .toEqual([
        "another tenant's: two/one-vms-x",
        "built twice: two-cloud-y",
        "busy node drained: two",
        "healthy node removed: host-a",
        "limit passed: two-cloud",
        "load balancer lost: one",
        "outside its pool: shared/stray",
        "pod lost: one/anchor",
      ]);
    expect(await checker.listMissing()).toContain("pending: one/anchor");
    expect(await checker.listLeftovers()).toEqual(
      expect.arrayContaining([
        "machine two-cloud-x",
        "PersistentVolumeClaim disk",
        "Secret join",
        "Secret bootstrap-token-abcdef",
        "Service mirror",
      ]),
    );
  });
});
