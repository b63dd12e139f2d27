import { type Client, Controller, Informer, type Log, type ReconcileResult, runTogether } from "@nodeyard/kube";
import { isDeleting, PersistentVolumeClaims, type StorageClass, StorageClasses } from "@nodeyard/types";
import type { RealMachine } from "../machines/real/hypervisor.ts";
import { buildVolume, PersistentVolumes } from "./provisioner.ts";

/**
 * A stand-in for a storage driver, with a default class. Each PVC gets a folder on one node. As on a new disk, only root
 * can write there until the kubelet applies a pod's fsGroup.
 */
export async function runLocalVolumes(client: Client, node: RealMachine, log: Log, signal: AbortSignal): Promise<void> {
  const storageClass: StorageClass = {
    metadata: { name: "local", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
    provisioner: "lab.invalid/local",
    allowedTopologies: [{ matchLabelExpressions: [{ key: "kubernetes.io/hostname", values: [node.name] }] }],
  };
  await client.ensure(StorageClasses, storageClass);
  const claims = new Informer(client, PersistentVolumeClaims, { log });
  const reconcile = async (key: string): Promise<ReconcileResult> => {
    const claim = claims.get(key);
    if (claim?.spec?.storageClassName !== storageClass.metadata.name) return undefined;
    if (claim.spec.volumeName || isDeleting(claim)) return undefined;
    const path = `/var/lib/volumes/pvc-${claim.metadata.uid}`;
    await node.exec("mkdir", "--parents", "--mode=755", path);
    await client.ensure(PersistentVolumes, buildVolume(claim, storageClass, { local: { path } }));
    return undefined;
  };
  const controller = new Controller({ name: "local-volumes", log, reconcile }).watch(claims);
  return runTogether(signal, [(stop) => claims.run(stop), (stop) => controller.run(stop)]);
}
