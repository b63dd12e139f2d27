import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Client, Controller, EventRecorder, Informer, type Log, type ReconcileResult } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import {
  type ConfigMap,
  ConfigMaps,
  getErrorMessage,
  getTenantClusterNames,
  type KubeObject,
  parseTenantClusterStatus,
  POD_REPORT_PREFIX,
  type PodReport,
  Pods,
  type Resource,
  type Secret,
  Secrets,
  type TenantClusterNames,
  type TenantClusterStatus,
} from "@nodeyard/types";
import { FILES, writeAtomically } from "../pki/files.ts";
import { computeFingerprint } from "../pki/keys.ts";
import { type ClusterRecord, type ClusterRef, parseRecord } from "./record.ts";
import { serveStartupProbe } from "./startup-probe.ts";

export type Started = NonNullable<PodReport["started"]>;

/** Why the programs may not start. A refusal needs the operator, and any other wait ends by itself. */
export interface Wait {
  message: string;
  isRefusal?: boolean;
}

/** It is in the pod's memory: it outlasts a restart of the sidecar, and goes when the programs must start anew. */
const STARTED_FILE = join(FILES, "sidecar/started.json");
const RECHECK_MS = 5000;

/** What the sidecars of both pods share: the host's objects, and the startup probe that holds the programs back. */
export class Sidecar {
  readonly host: Client;
  readonly log: Log;
  readonly ref: ClusterRef;
  readonly names: TenantClusterNames;
  readonly podName = process.env.POD_NAME ?? "";
  /** Set once the programs may start. */
  started?: Started;
  private readonly secrets: Informer<Secret>;
  private readonly configMaps: Informer<ConfigMap>;
  private report: PodReport = {};
  private ownRecord?: ClusterRecord;

  constructor(
    private readonly service: Service,
    name: string,
  ) {
    this.host = service.host;
    this.log = service.log;
    this.ref = { name, namespace: service.flags.namespace };
    this.names = getTenantClusterNames(name);
    this.secrets = this.watchObject(Secrets, this.names.keys);
    this.configMaps = this.watchObject(ConfigMaps, this.names.status);
    if (statSync(STARTED_FILE, { throwIfNoEntry: false }))
      this.started = JSON.parse(readFileSync(STARTED_FILE, "utf8")) as Started;
    const hasStarted = (): boolean => this.started !== undefined;
    service.readyWhen("the checks before the start", hasStarted);
    service.start((signal) => serveStartupProbe(hasStarted, signal));
  }

  /** Not `service.cache`: a sidecar that restarts while the host is down must not take its pod out of service. */
  watchObject<T extends KubeObject>(resource: Resource<T>, name: string): Informer<T> {
    const scope = { namespace: this.ref.namespace, fieldSelector: `metadata.name=${name}` };
    const informer = new Informer(this.host, resource, { ...scope, log: this.log });
    this.service.start((signal) => informer.run(signal));
    return informer;
  }

  /** Undefined if the Secret does not exist. */
  get record(): ClusterRecord | undefined {
    const [secret] = this.secrets.list();
    return secret && parseRecord(secret);
  }

  /** The newest record that the running programs belong to, whatever has been put into the Secret since. */
  get runningRecord(): ClusterRecord | undefined {
    const { record } = this;
    if (record && isDeepStrictEqual(describeStart(record), this.started)) this.ownRecord = record;
    return this.ownRecord;
  }

  get status(): TenantClusterStatus {
    return parseTenantClusterStatus(this.configMaps.list()[0]);
  }

  /** A controller that runs at once, and whenever the Secret or the status changes. */
  createController(name: string, reconcile: () => Promise<ReconcileResult | void>): Controller {
    const controller = new Controller({ name, reconcile, log: this.log, metrics: this.service.metrics });
    controller.enqueue(name);
    return controller.watch(this.secrets, () => [name]).watch(this.configMaps, () => [name]);
  }

  /** Calls `prepare` until it gives the record to start with. It resolves early if the signal aborts. */
  async waitForStart(signal: AbortSignal, prepare: () => Promise<ClusterRecord | Wait>): Promise<void> {
    const done = new AbortController();
    const reconcile = async (): Promise<ReconcileResult> => {
      if (this.started) return undefined;
      const outcome = await prepare().catch((error: unknown): Wait => ({ message: getErrorMessage(error) }));
      if ("message" in outcome) return this.announce(outcome).then(() => ({ afterMs: RECHECK_MS }));
      const started = describeStart(outcome);
      // First, because a restore waits for the API servers that have said that they started.
      await this.updateReport({ started, waitingFor: undefined });
      await writeAtomically(STARTED_FILE, JSON.stringify(started));
      [this.started, this.ownRecord] = [started, outcome];
      this.log.info({}, "the programs may start");
      done.abort();
      return undefined;
    };
    if (!this.started) await this.createController("start", reconcile).run(AbortSignal.any([signal, done.signal]));
  }

  /** With no fields, it only puts the report back if that has been lost. */
  async updateReport(fields: PodReport = {}): Promise<void> {
    this.report = { ...this.report, started: this.started, ...fields };
    if (JSON.stringify(this.report) !== JSON.stringify(this.status.pods[this.podName]))
      await this.writeStatus(this.host, { [POD_REPORT_PREFIX + this.podName]: this.report });
  }

  /** Null removes a key. */
  async writeStatus(host: Client, values: Record<string, object | null>): Promise<void> {
    const data = Object.fromEntries(
      Object.entries(values).map(([key, value]) => [key, value && JSON.stringify(value)]),
    );
    await host.patch(ConfigMaps, { namespace: this.ref.namespace, name: this.names.status }, { data });
  }

  /** Only a new pod has its programs stopped and held back. */
  async replacePod(): Promise<void> {
    this.log.info({}, "deleting this pod for a restore");
    await this.host.delete(Pods, { namespace: this.ref.namespace, name: this.podName });
  }

  private async announce({ message, isRefusal }: Wait): Promise<void> {
    const isNew = message !== this.report.waitingFor;
    if (isNew) this.log[isRefusal ? "error" : "info"]({ reason: message }, "not starting yet");
    await this.updateReport({ waitingFor: message });
    const pod = isNew && isRefusal && (await this.host.get(Pods, { ...this.ref, name: this.podName }));
    const events = new EventRecorder(this.host, "tenant-cluster", this.log);
    if (pod) await events.record(Pods, pod, { type: "Warning", reason: "StartRefused", message });
  }
}

export function describeStart({ keys, etcd }: ClusterRecord): Started {
  return { keys: computeFingerprint(keys), restoreId: etcd.restoreId };
}
