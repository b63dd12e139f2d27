// What the commands say after someone has changed the tenant, the values or the host under a running install.
import { AutoNodesEnvironment, until } from "@nodeyard/lab";
import { ConfigMaps, MachineClasses, PodDisruptionBudgets, parseUsageRecord, USAGE_SELECTOR } from "@nodeyard/types";
import { describe, it } from "vitest";
import { refuseWrites } from "../support/admission-policy.ts";
import { poolsConfig, small } from "../support/auto-nodes.ts";
import { nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { watchOverview } from "../support/status.ts";
import { listReasons } from "../support/usage.ts";

const lab = await labForFile();
const env = await AutoNodesEnvironment.start(lab);
const { host, tenant } = env;
const { getPool, listMachines } = watchOverview(lab, host.kubeconfig);
const onCloud = { provider: "cloud" };
const POLL = { timeout: 90_000 };

await env.applyProvider("cloud", [small]);
await env.startShim(poolsConfig({ removed: onCloud, billed: onCloud }));
await env.deploy("removed");
await tenant.client.create(PodDisruptionBudgets, {
  metadata: { namespace: "default", name: "keep" },
  spec: { minAvailable: 1, selector: { matchLabels: { app: "removed" } } },
});
await until("a pod on the pool", async () => (await env.listPodNodes("removed")).length === 1);
const example = { metadata: { name: "refused" }, spec: { providerRef: "cloud" } };
const allow = await refuseWrites(tenant.client, MachineClasses, "object.metadata.name == 'refused'", example);
await env.startShim(poolsConfig({ refused: onCloud, billed: onCloud }, { drain: { replacementWait: "1s" } }));

describe.concurrent("the commands name", () => {
  it("a tenant's policy that refuses a pool, until it is lifted", async ({ expect }) => {
    await expect
      .poll(() => getPool("team", "refused"), POLL)
      .toMatchObject({ phase: "Failed", reason: "ReconcileFailed", message: expect.stringContaining("not on this") });
    expect(getPool("team", "billed")?.phase).toBe("Available");
    await allow();
    await expect.poll(() => getPool("team", "refused")?.phase, POLL).toBe("Available");
  });

  it("the budget that holds the drain of a removed pool", async ({ expect }) => {
    await expect
      .poll(() => listMachines("removed"), POLL)
      .toMatchObject([{ stage: "Draining", reason: "DrainBlocked", drainBlockers: [{ budgets: ["keep"] }] }]);
  });

  it("a usage record that has gone back to a backup", async ({ expect }) => {
    const findRecord = async () =>
      (await host.client.list(ConfigMaps, { labelSelector: USAGE_SELECTOR })).find(parseUsageRecord);
    const countMachines = async () => parseUsageRecord((await findRecord())!)?.machines.length;
    const listWarnings = async () => listReasons(await nodeyardJson(["usage", `--kubeconfig=${host.kubeconfig}`]));
    await expect.poll(findRecord).toBeDefined();
    const { metadata, data } = (await findRecord())!;
    await env.deploy("billed");
    await expect.poll(countMachines).toBe(2);
    expect(await listWarnings()).toEqual([]);

    await host.client.patch(ConfigMaps, metadata, { data });
    await env.deploy("billed", { replicas: 2 });
    await expect.poll(listWarnings, { interval: 1000 }).toEqual(["RecordRestored"]);
    // The machine that the backup lacks is still running, so it is recorded again.
    await expect.poll(countMachines).toBe(3);
  });
});
