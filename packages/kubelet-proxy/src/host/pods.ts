import type { PodMappingSettings } from "@nodeyard/shared-nodes";
import type { KubeObject, Pod } from "@nodeyard/types";
import { findNameMapping, type NameMapping } from "./name-mapping.ts";

export interface HostPod extends KubeObject {
  names?: NameMapping;
  spec?: Pod["spec"];
  isRunning?: boolean;
}

/** A host pod carries tokens in its annotations and environment, so only names are cached. */
export function trimHostPod({ metadata, spec, status }: Pod, settings: PodMappingSettings): HostPod {
  const { name, namespace, uid, resourceVersion } = metadata;
  return {
    metadata: { name, namespace, uid, resourceVersion },
    names: findNameMapping(metadata, settings),
    spec: {
      nodeName: spec?.nodeName,
      containers: trimContainers(spec?.containers),
      initContainers: trimContainers(spec?.initContainers),
      ephemeralContainers: trimContainers(spec?.ephemeralContainers),
    },
    isRunning: status?.phase === "Running",
  };
}

function trimContainers(containers: { name: string }[] = []): { name: string }[] {
  return containers.map(({ name }) => ({ name }));
}
