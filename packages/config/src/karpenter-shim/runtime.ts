import type { Config } from "./schema.ts";

/**
 * - `containerd`: the machine's own, which the join configures.
 * - `built-in`: the one in the agent of k3s or RKE2.
 * - `other`: one that the join leaves alone.
 */
export type Runtime = "containerd" | "built-in" | "other";

interface Sources {
  join: Config["join"];
  joinNode: Config["privateNodes"]["joinNode"];
}

export function runtimeOf({ join, joinNode }: Sources): Runtime {
  const { criSocket } = joinNode.nodeRegistration;
  const isAgent = join.method !== "kubeadm";
  if (isAgent && !criSocket) return "built-in";
  const isContainerd = !criSocket || criSocket.includes(isAgent ? "/run/containerd/" : "containerd");
  return isContainerd && joinNode.containerd.enabled ? "containerd" : "other";
}

/** The systemd unit that pulls images, if it is known. */
export function pullerOf(settings: Sources): string | undefined {
  if (runtimeOf(settings) === "built-in") return `${settings.join.method}-agent`;
  return /containerd|crio/.exec(settings.joinNode.nodeRegistration.criSocket ?? "containerd")?.[0];
}
