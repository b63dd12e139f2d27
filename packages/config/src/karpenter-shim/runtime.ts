import type { Config } from "./fields.ts";

/**
 * - `containerd`: the machine's own, which the join configures.
 * - `built-in`: the one in the agent of k3s or RKE2.
 * - `other`: one that the join leaves alone.
 */
export type ContainerRuntime = "containerd" | "built-in" | "other";

interface RuntimeSettings {
  join: Config["join"];
  joinNode: Config["privateNodes"]["joinNode"];
}

export function getContainerRuntime({ join, joinNode }: RuntimeSettings): ContainerRuntime {
  const { criSocket } = joinNode.nodeRegistration;
  const isAgent = join.method !== "kubeadm";
  if (isAgent && !criSocket) return "built-in";
  const isContainerd = !criSocket || criSocket.includes(isAgent ? "/run/containerd/" : "containerd");
  return isContainerd && joinNode.containerd.enabled ? "containerd" : "other";
}

/** The systemd unit of the runtime, which pulls the images. Undefined for a runtime that we do not know. */
export function getRuntimeUnit(settings: RuntimeSettings): string | undefined {
  if (getContainerRuntime(settings) === "built-in") return `${settings.join.method}-agent`;
  return /containerd|crio/.exec(settings.joinNode.nodeRegistration.criSocket ?? "containerd")?.[0];
}
