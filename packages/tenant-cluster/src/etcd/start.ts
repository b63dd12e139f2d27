import { getTenantClusterNames, TENANT_CLUSTER_LABEL } from "@nodeyard/types";
import { findResize } from "../sidecar/changes.ts";
import type { ClusterRecord } from "../sidecar/record.ts";
import type { Started, Wait } from "../sidecar/sidecar.ts";
import type { VolumeState } from "./volume.ts";

export type StartAction = "create-keys" | "restore" | "bootstrap" | "rejoin" | "start";

export interface MemberState {
  name: string;
  ordinal: number;
  etcdMembers: number;
  volume: VolumeState;
  record?: Pick<ClusterRecord, "etcd" | "hasFormed"> & { start: Started };
}

/** What a member must do before etcd starts. It never starts empty in place of a cluster, nor with another's keys. */
export function chooseStartAction({ name, ordinal, etcdMembers, volume, record }: MemberState): StartAction | Wait {
  const secret = getTenantClusterNames(name).keys;
  const refuse = (cause: string, fix: string): Wait => ({
    isRefusal: true,
    message: `${cause} ${fix} To give up that cluster and start a new one, uninstall, and run: kubectl delete pvc,secret -l ${TENANT_CLUSTER_LABEL}=${name}`,
  });
  const putKeysBack = `Put its Secret back, or run nodeyard restore ${name}, because a backup holds the keys too.`;

  if (!record) {
    if (volume.hasData)
      return refuse(`The volume holds a cluster whose keys are lost: the Secret ${secret} is gone.`, putKeysBack);
    return ordinal === 0 ? "create-keys" : { message: "Waiting for the first member to provide the keys." };
  }
  const { keys, restoreId } = record.start;
  if (ordinal >= record.etcd.members) return { isRefusal: true, message: findResize(record, etcdMembers) ?? "" };
  if (volume.stagedIds.includes(restoreId)) return "restore";
  if (volume.hasData) {
    if (volume.owner?.keys !== keys)
      return refuse(`The volume holds a cluster whose keys are not those in the Secret ${secret}.`, putKeysBack);
    return volume.owner.restoreId >= restoreId
      ? "start"
      : { isRefusal: true, message: `This member has missed a restore. Run nodeyard restore ${name} again.` };
  }
  if (!record.hasFormed) return "bootstrap";
  return record.etcd.members > 1
    ? "rejoin"
    : refuse(
        "The volume is empty, but the cluster has had data.",
        `Put its volume back, or run nodeyard restore ${name}.`,
      );
}
