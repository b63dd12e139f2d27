// A host's real steps and BCM's stand-in, over TLS. The record is in memory, and the machine only answers commands.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import type { Client } from "@nodeyard/kube";
import { BcmStandIn, type RealMachine } from "@nodeyard/lab";
import type { BcmSpec, NodeProvider } from "@nodeyard/types";
import { runStep } from "../../packages/metal-provider/src/hosts/run-step.ts";
import { Inventory } from "../../packages/metal-provider/src/hosts/inventory.ts";
import { findListing } from "../../packages/metal-provider/src/hosts/listing.ts";
import {
  getRecordName,
  listHosts,
  parseHost,
  type StoredHost,
  toConfigMap,
} from "../../packages/metal-provider/src/hosts/record.ts";
import { HostScope } from "../../packages/metal-provider/src/hosts/scope.ts";
import { HostError } from "../../packages/metal-provider/src/ssh/host-error.ts";
import { INSPECT, JOIN, RESET } from "../../packages/metal-provider/src/ssh/scripts.ts";
import { ANY_KEY, type Session, type Target } from "../../packages/metal-provider/src/ssh/session.ts";
import type { TestContext } from "vitest";

export const KILL = new Error("killed");

class Disk {
  seal = "";
  token = "";
  isNode = false;
  hasJob = false;
  isIsolated = false;
  canIsolate = true;
  canReset = true;
  joins = 0;

  constructor(public fingerprint: string) {}

  run(script: string, input?: string): { status?: number; output?: string } {
    if (script === INSPECT)
      return { output: `user 0\ncpu 2\nmemory 1\n${this.isNode ? "leftover a kubelet\n" : ""}end` };
    if (script.includes("slurmstepd")) return { status: this.hasJob ? 0 : 1 };
    if (script.startsWith('echo "token')) return { output: `token ${this.token}` };
    if (script.startsWith('echo "seal')) return { output: `seal ${this.seal}` };
    if (script.endsWith("echo isolated")) {
      this.isIsolated = this.canIsolate;
      return { output: this.isIsolated ? "isolated" : "" };
    }
    if (script === JOIN) [this.isNode, this.joins] = [true, this.joins + 1];
    else if (script === RESET) this.isNode &&= !this.canReset;
    else this.seal = input!.split(" ")[0]!;
    return {};
  }
}

export async function setUpSteps({ onTestFinished }: TestContext) {
  let [disks, disk] = [0, new Disk("")];
  const bcm = await BcmStandIn.start({
    async boot({ name, disksOf, beforeInit = "" }) {
      if (!disksOf) disk = new Disk(`key-${disks++}`);
      disk.token = /echo (\w{64}) >\/localdisk/.exec(beforeInit)?.[1] ?? disk.token;
      const nothing = async () => undefined;
      return { name, address: "192.0.2.7", directory: name, destroy: nothing, powerOff: nothing } as RealMachine;
    },
    async expose(server) {
      await once(server.listen(0, "127.0.0.1"), "listening");
      onTestFinished(() => void server.close());
      return (server.address() as AddressInfo).port;
    },
  });
  const node = await bcm.addNode("dgx-01", "");
  const nodeTypes = [{ name: "t", nodes: ["dgx-01"] }];
  const spec: BcmSpec = { endpoint: bcm.endpoint, secretRef: { name: "bcm" }, nodeTypes };
  const providers: NodeProvider[] = [{ metadata: { name: "bcm" }, spec: { bcm: spec } }];
  const secret: Record<string, string> = { ...bcm.credentials };
  const access = listHosts(providers[0]!)[0]!;
  const state = {
    host: { metadata: { name: getRecordName(access) }, access, state: "Checking" } as StoredHost,
    others: [] as StoredHost[],
    isRemoved: false,
    /** The process is killed just before the save that follows this many. */
    savesLeft: Infinity,
    /** What the provider's cache shows, if that is not what is live. */
    cached: undefined as NodeProvider[] | undefined,
  };
  const client = {
    list: async ({ kind }: { kind: string }) =>
      kind === "NodeProvider" ? structuredClone(providers) : [state.host, ...state.others].map(toConfigMap),
    async get(_: unknown, { name }: { name: string }) {
      const entries = Object.entries(name === "bcm" ? secret : { script: "join" });
      return { data: Object.fromEntries(entries.map(([key, text]) => [key, btoa(text)])) };
    },
    async update(_: unknown, record: ReturnType<typeof toConfigMap>) {
      if (state.savesLeft-- === 0) throw KILL;
      state.host = parseHost(record);
      return record;
    },
    delete: async () => void (state.isRemoved = true),
  };
  class FakeScope extends HostScope {
    override async withSession<T>(work: (session: Session) => Promise<T>, { hostKey }: Partial<Target> = {}) {
      if (!node.isOn || !node.machine) throw new HostError("Unreachable", "SSH fails.");
      const { fingerprint } = disk;
      if (hostKey !== ANY_KEY && this.host.newKey?.key !== fingerprint) throw new HostError("HostKeyMismatch", "");
      const run: Session["run"] = async (script, { input }) => ({ status: 0, output: "", ...disk.run(script, input) });
      return work({ run, fingerprint } as Session);
    }
  }
  const inventory = new Inventory(client as unknown as Client, "nodeyard");
  const step = async () => {
    const listed = findListing(structuredClone(state.cached ?? providers), state.host.metadata.name, "bcm");
    await runStep(new FakeScope(state.host, inventory, new AbortController().signal), listed, () => undefined);
    return state.host;
  };
  /** Steps until the record stays as it is, or more often than any change needs. Returns the state, or why the host is quarantined. */
  const settle = async () => {
    for (let steps = 0; steps < 6 && !state.isRemoved; steps++) {
      const before = state.host;
      if (before === (await step().catch((error) => error === KILL || Promise.reject(error)))) break;
    }
    return state.host.quarantine?.reason ?? state.host.state;
  };
  const change = (fields: Partial<StoredHost>) => void (state.host = { ...state.host, ...fields });
  const annotate = (action: string) =>
    change({ metadata: { ...state.host.metadata, annotations: { "nodeyard.dev/action": action } } });
  const allocate = (tenant = "team") => {
    change({ state: "Joining", loan: { claimUid: tenant, claimKey: `${tenant}/m`, tenant } });
    return settle();
  };
  return { bcm, node, spec, providers, secret, state, step, settle, change, annotate, allocate, disk: () => disk };
}

export type Steps = Awaited<ReturnType<typeof setUpSteps>>;
