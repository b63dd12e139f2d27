import type { EtcdSidecarConfig } from "@nodeyard/config/tenant-cluster";
import type { ReconcileResult } from "@nodeyard/kube";
import { formatSelector, listEtcdMembers, Pods, Secrets, toSelector } from "@nodeyard/types";
import { type BackupStore, formatBackupName } from "../backups/store.ts";
import { FILES, syncFiles } from "../pki/files.ts";
import { createKeys } from "../pki/keys.ts";
import { buildRecordSecret, type ClusterRecord, updateRecord } from "../sidecar/record.ts";
import { describeStart, type Sidecar, type Wait } from "../sidecar/sidecar.ts";
import type { EtcdClient } from "./client.ts";
import { rejoin } from "./rejoin.ts";
import { chooseStartAction } from "./start.ts";
import type { DataVolume } from "./volume.ts";

const RENEWAL_CHECK_MS = 10_000;
const POLL_MS = 500;

interface Dependencies {
  sidecar: Sidecar;
  config: EtcdSidecarConfig;
  etcd: EtcdClient;
  volume: DataVolume;
  store: BackupStore;
}

/** Prepares one etcd member's start, and then keeps its certificate and the Secret up to date. */
export class MemberController {
  private readonly members: string[];

  constructor(private readonly deps: Dependencies) {
    this.members = listEtcdMembers(deps.config.name, deps.config.etcdMembers);
  }

  async prepare(): Promise<ClusterRecord | Wait> {
    const { sidecar, config, volume, store } = this.deps;
    const { record, podName } = sidecar;
    const action = chooseStartAction({
      ...config,
      ordinal: Number(podName.split("-").at(-1)),
      volume: await volume.read(),
      record: record && { ...record, start: describeStart(record) },
    });
    if (typeof action !== "string") return action;
    if (!record) return this.createRecord();

    await this.writeCertificate(record);
    if (action === "restore") {
      const wait = await this.findRunningApiServer(record);
      if (wait) return wait;
      const { restoreId } = record.etcd;
      await volume.activateStaged(restoreId, {
        isBackedUp: await store.has(formatBackupName(restoreId, "before-restore")),
      });
      sidecar.log.info({ restoreId }, "restored");
    }
    if (action === "rejoin")
      await rejoin(
        podName,
        this.members.filter((name) => name !== podName),
      );
    if (action === "rejoin" || action === "bootstrap") await volume.setOwner(describeStart(record));
    return record;
  }

  async reconcile(): Promise<ReconcileResult | void> {
    const { sidecar, etcd } = this.deps;
    const { record, runningRecord, host, ref } = sidecar;
    if (record && record.etcd.restoreId > (sidecar.started?.restoreId ?? 0)) {
      // An API server that has lost etcd is slow to stop, so those go first.
      if (await this.findRunningApiServer(record)) return { afterMs: POLL_MS };
      return sidecar.replacePod();
    }
    if (!runningRecord) return undefined;
    await this.writeCertificate(runningRecord);
    if (!record) {
      sidecar.log.warn({}, "putting back the Secret with the keys, which was deleted");
      await host.ensure(Secrets, buildRecordSecret(ref, runningRecord));
    }
    await sidecar.updateReport();
    if (runningRecord.hasFormed) return { afterMs: RENEWAL_CHECK_MS };
    const hasQuorum = await etcd.catchUp().then(
      () => true,
      () => false,
    );
    if (hasQuorum) await updateRecord(host, ref, runningRecord, (live) => ({ ...live, hasFormed: true }));
    return { afterMs: POLL_MS };
  }

  private async createRecord(): Promise<Wait> {
    const { sidecar, config } = this.deps;
    const etcd = { members: config.etcdMembers, restoreId: 0 };
    const record = { keys: await createKeys(), cluster: {}, etcd, hasFormed: false };
    await sidecar.host.ensure(Secrets, buildRecordSecret(sidecar.ref, record));
    return { message: "Creating the keys." };
  }

  private async writeCertificate({ keys: { etcdCa } }: ClusterRecord): Promise<void> {
    const { podName } = this.deps.sidecar;
    const names = [podName, "localhost", "127.0.0.1"];
    await syncFiles(FILES, {
      "etcd/ca.crt": etcdCa.cert,
      "etcd/member.pem": { authority: etcdCa, commonName: podName, names, isAlsoClient: true },
    });
  }

  /** One from before the restore would act on the restored data with its old caches. */
  private async findRunningApiServer({ etcd }: ClusterRecord): Promise<Wait | undefined> {
    const { host, ref, names, status } = this.deps.sidecar;
    const labelSelector = formatSelector(toSelector(names.controlPlanePods));
    const pods = await host.list(Pods, { namespace: ref.namespace, labelSelector });
    const old = pods.find(
      ({ metadata }) => (status.pods[metadata.name]?.started?.restoreId ?? Infinity) < etcd.restoreId,
    );
    return (
      old && {
        message: `The restore waits for the pod ${old.metadata.name} to stop. If its node is down, delete it with --force.`,
      }
    );
  }
}
