// Reads a pod's claims, and of each only what its state makes relevant.
import type { Client } from "@nodeyard/kube";
import { clusterScoped, isFinished, PersistentVolumeClaims, type Pod, Pods, StorageClasses } from "@nodeyard/types";
import { listEvents } from "../events.ts";
import { isBound, listClaimRefs, NO_PROVISIONER, type PersistentVolume, type VolumeState } from "./volumes.ts";

const PersistentVolumes = clusterScoped<PersistentVolume>("v1", "PersistentVolume");

export function readVolumes(client: Client, pod: Pod): Promise<VolumeState[]> {
  const { namespace } = pod.metadata;
  return Promise.all(
    listClaimRefs(pod).map(async (ref): Promise<VolumeState> => {
      const claim = await client.get(PersistentVolumeClaims, { namespace, name: ref.name });
      // The controller that makes an ephemeral volume's claim reports on the pod.
      if (!claim) return { ...ref, events: ref.isEphemeral ? await listEvents(client, pod) : [] };
      const { volumeName, storageClassName, accessModes } = claim.spec ?? {};
      if (isBound(claim)) {
        const isExclusive = accessModes?.includes("ReadWriteOncePod");
        const others = isExclusive ? await client.list(Pods, { namespace, fieldSelector: "spec.nodeName!=" }) : [];
        const user = others.find(
          (other) => !isFinished(other) && listClaimRefs(other).some(({ name }) => name === ref.name),
        );
        return {
          ...ref,
          claim,
          volume: await client.get(PersistentVolumes, { name: volumeName ?? "" }),
          user,
          events: [],
        };
      }
      const [events, storageClass] = await Promise.all([
        listEvents(client, claim),
        storageClassName ? client.get(StorageClasses, { name: storageClassName }) : undefined,
      ]);
      const offered = storageClass?.provisioner === NO_PROVISIONER ? await client.list(PersistentVolumes) : undefined;
      return { ...ref, claim, storageClass, offered, events };
    }),
  );
}
