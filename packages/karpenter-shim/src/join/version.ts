import { compareReleases } from "@nodeyard/auto-nodes/pools";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { Settings } from "../settings.ts";
import { notJoinable } from "./discovery.ts";

const FIRST_BUILD = { k3s: "+k3s1", rke2: "+rke2r1" };

/**
 * The version that nodes should have. During an upgrade, servers of both versions answer in turn, so it is the oldest
 * that was seen recently: it falls at once, and rises only after the delay.
 */
export class VersionWindow {
  private readonly lastSeen = new Map<string, number>();

  constructor(
    private readonly delayMs: number,
    private readonly now: () => number = () => performance.now(),
  ) {}

  observe(releases: string[]): string | undefined {
    for (const [release, at] of this.lastSeen) if (this.now() - at >= this.delayMs) this.lastSeen.delete(release);
    for (const release of releases) this.lastSeen.set(release, this.now());
    return [...this.lastSeen.keys()].sort(compareReleases)[0];
  }
}

/** The release to install for a server's version, if the join method suits it. */
export function selectNodeVersion(
  server: string,
  { join, kubelet }: Pick<Settings, "join" | "kubelet">,
): string | NotReadyReason {
  const { method, endpoint } = join;
  const distribution = /\+(k3s|rke2)/.exec(server)?.[1] ?? "kubeadm";
  // With an endpoint, the agents' supervisor need not be the server that answers here.
  if (distribution !== method && !(distribution === "kubeadm" && endpoint)) {
    return notJoinable(`it runs ${server}, and join.method is ${method}. Set that to ${distribution}.`);
  }
  if (method === "kubeadm") {
    return compareReleases(server, "v1.31.0") < 0 ? notJoinable(`it runs ${server}. Upgrade it to 1.31.`) : server;
  }
  if (Object.keys(kubelet).length > 0 && compareReleases(server, "v1.32.0") < 0) {
    return notJoinable(`${method} ${server} cannot take kubelet.config. Upgrade it to 1.32, or remove that.`);
  }
  return distribution === method ? server : `${server}${FIRST_BUILD[method]}`;
}
