// NODEYARD_FAULTS=500 makes it the long run, and NODEYARD_SEED picks other faults.
import { pause } from "@nodeyard/kube";
import { createRandom, until } from "@nodeyard/lab";
import { ConfigMaps, MachineClaims, Secrets } from "@nodeyard/types";
import { beforeAll, beforeEach, describe, expect, it } from "vitest";
import { RESET } from "../../packages/metal-provider/src/ssh/scripts.ts";
import { type Fault, injectAll, listClusterFaults, listConnectionFaults, scheduleFaults } from "../faults/faults.ts";
import { createUniqueName } from "../support/lab.ts";
import { SEED } from "../support/seed.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";
import { POLL, type Rack, setUpRack } from "./rack.ts";

const COUNT = Number(process.env.NODEYARD_FAULTS ?? 12);
const OWNER = "/var/lib/kubelet/owner";
const CONFLICTS = "/root/conflicts";

const rack = (bestTier.tier === "real" ? await setUpRack() : {}) as Rack;
const { host, machine, fixture, waitUntilFree, allocate, deleteAndWait } = rack;
beforeAll(() => bestTier.tier === "real" && rack.offer({ allowReuse: true }));
beforeEach((context) => requireRealMachines(context));

const sh = (script: string) => machine.exec("sh", "-c", script);
const read = (file: string) => sh(`cat ${file} 2>/dev/null || true`);

/** It writes its name where a reset wipes, and records a conflict elsewhere if it finds another name there. */
const buildJoinData = (name: string) => ({
  script: `mkdir -p /var/lib/kubelet
[ ! -e ${OWNER} ] || grep -qx ${name} ${OWNER} || echo "${name} found $(cat ${OWNER})" >>${CONFLICTS}
printf ${name} >${OWNER}.new && mv ${OWNER}.new ${OWNER} && sleep 0.5`,
});

/** The host accepts the next command that has this text, and stalls before it starts on it. */
async function stall(text: string) {
  const gate = `if [ -e /run/stall ] && grep -qF '${text}' /proc/$$/cmdline && rm /run/stall; then
echo $$ >/run/stalled; while [ -e /run/stalled ]; do sleep 0.1; done; fi`;
  await machine.exec("sh", "-c", 'echo "$0" >/root/.bashrc && touch /run/stall', gate);
  const pid = async () => (await until("the command to arrive", () => read("/run/stalled"))).trim();
  return {
    arrived: pid,
    async finish() {
      const process = `/proc/${await pid()}`;
      await sh("rm /run/stalled");
      await until("the command to end", () => sh(`[ ! -e ${process} ] && echo ended`));
    },
  };
}

describe("a command that reaches the host late", { sequential: true }, () => {
  it("does not join it for a claim that has ended", async () => {
    await waitUntilFree();
    const late = await stall("read -r claim size");
    const ended = await fixture.claim("rack", "t", { join: buildJoinData("ended") });
    await late.arrived();
    await deleteAndWait(ended);
    const next = await allocate({ namespace: "other", join: buildJoinData("next") });
    await late.finish();
    const found = await read(OWNER);
    await deleteAndWait(next);
    expect([found, await read(CONFLICTS)]).toEqual(["next", ""]);
  });

  it("does not reset the node of the next claim", async () => {
    const ended = await allocate({ join: buildJoinData("ended") });
    const late = await stall("kubeadm reset");
    await ended.release();
    await late.arrived();
    await rack.restart();
    const next = await allocate({ namespace: "other", join: buildJoinData("next") });
    await late.finish();
    const found = await read(OWNER);
    await deleteAndWait(next);
    expect(found).toBe("next");
  });
});

it("a reset that has lost its connection leaves nothing of the tenant", async () => {
  const claim = await allocate({ join: buildJoinData("cut-off") });
  // The loop ends when nothing reads the output any more.
  const unread = '{ (while echo; do :; done); echo "$1" | sh -c "$0"; } 2>&1 | true';
  await machine.exec("sh", "-c", unread, RESET, claim.uid);
  await deleteAndWait(claim);
  expect(await read(OWNER)).toBe("");
});

describe(`with the seed ${SEED}`, { sequential: true, timeout: 300_000 + COUNT * 20_000 }, () => {
  const allocations = { served: 0, wiped: [] as string[] };

  /** One claim after another, of which every fourth is given up early. */
  async function claimRepeatedly(namespace: string, random: () => number, signal: AbortSignal) {
    while (!signal.aborted) {
      const name = createUniqueName(namespace);
      const deadline = performance.now() + (random() < 0.25 ? random() * 1000 : 60_000);
      const claim = await fixture.claim("rack", "t", { namespace, join: buildJoinData(name) }).catch(() => undefined);
      const outcome = async () => {
        const { phase = "Pending" } = (await claim?.status()) ?? {};
        if (!claim || signal.aborted || performance.now() > deadline) return "GivenUp";
        return phase !== "Pending" && phase;
      };
      const isAllocated = (await until("an outcome", outcome, { timeoutMs: 120_000 })) === "Available";
      await pause(random() * 1500);
      if (isAllocated && (await read(OWNER)) === name) allocations.served++;
      else if (isAllocated) allocations.wiped.push(name);
      // All of them, because a create that seemed to fail may have worked.
      const areGone = async () => {
        const claims = await host.client.list(MachineClaims, { namespace });
        for (const { metadata } of claims) await host.client.delete(MachineClaims, metadata);
        return claims.length === 0;
      };
      await until(`the claims of ${namespace} to be deleted`, areGone, { timeoutMs: 240_000 });
    }
  }

  async function killSshd(ms: number) {
    await sh("systemctl kill --signal KILL ssh; systemctl stop ssh");
    await pause(ms);
    await sh("systemctl reset-failed ssh; systemctl start ssh");
  }

  it(`three tenants race for the host through ${COUNT} faults, and each has it alone`, async () => {
    await waitUntilFree();
    await sh(`rm -f ${CONFLICTS}`);
    const faults: Fault[] = [
      { kind: "kill metal-provider", target: "provider", inject: () => rack.restart() },
      { kind: "kill sshd", target: "machine", inject: killSshd },
      ...listConnectionFaults("provider", rack.kubeconfig, rack.link),
      ...listClusterFaults(host),
    ];
    const plan = scheduleFaults(faults, COUNT, createRandom(SEED));
    const stop = new AbortController();
    const injectFaults = async () => {
      for (let first = 0; first < plan.length; first += 3) {
        await pause(plan[first]!.ms / 2);
        await injectAll(plan.slice(first, first + 3), ({ kind }) => rack.lab.log.info({ kind }, "fault"));
        const before = allocations.served;
        await expect.poll(() => allocations.served, { ...POLL, timeout: 240_000 }).toBeGreaterThan(before);
      }
    };
    await Promise.all([
      injectFaults().finally(() => stop.abort()),
      ...["claims", "team", "other"].map((name, index) =>
        claimRepeatedly(name, createRandom(SEED + 1000 * index), stop.signal),
      ),
    ]);
    rack.lab.log.info({ faults: COUNT, allocations: allocations.served }, "survived");
    expect([allocations.wiped, await read(CONFLICTS)]).toEqual([[], ""]);
  });

  it("nothing of theirs is left", async () => {
    await waitUntilFree();
    const inInstall = { namespace: "nodeyard" };
    const ledgers = (await host.client.list(ConfigMaps, inInstall)).filter(({ metadata }) =>
      metadata.name.includes("ledger"),
    );
    expect(ledgers.map(({ data = {} }) => data)).toEqual([{}]);
    expect(await host.client.list(Secrets, { ...inInstall, labelSelector: "nodeyard.dev/claim-uid" })).toEqual([]);
    expect(
      await sh("find /var/lib/kubelet /var/lib/nodeyard /run/nodeyard-metal -type f ! -name lock ! -name '*.ended'"),
    ).toBe("");
    expect(rack.lab.signal.reason).toBeUndefined();
  });
});
