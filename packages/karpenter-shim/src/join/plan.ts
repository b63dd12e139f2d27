import type { MachineType } from "@nodeyard/auto-nodes/pools";
import type { Settings } from "../settings.ts";
import type { JoinTarget } from "./join-check.ts";

/** The input of one machine's join. It holds no label or taint of the tenant's: Karpenter puts those on the Node. */
export interface JoinOptions extends JoinTarget {
  settings: Pick<Settings, "join" | "joinNode" | "kubelet">;
  pool: string;
  /** The claim's name. With a native ID, `node-name.ts` may choose another. */
  nodeName: string;
  /** None if the shim sets a native one, once that is known. */
  providerId?: string;
  token: string;
  instanceType: Pick<MachineType, "name" | "maxPods" | "kubeReserved"> & Partial<Pick<MachineType, "capacityType">>;
}

/** For the files that hold the token. It survives a reboot, and is removed when the join has finished. */
export const JOIN_DIRECTORY = "/var/lib/nodeyard/join";

export interface MachineFile {
  path: string;
  content: string;
}

/** The files and commands of one join method. The commands are lines of a POSIX shell script. */
export interface JoinPlan {
  /** Written first, and only for root to read. */
  files: MachineFile[];
  /** Long commands without secrets, by the name that calls them. The user data has them compressed. */
  functions?: Record<string, string[]>;
  /** Starts what `install` waits for. It comes before the system's packages, which can take as long. */
  startDownloads: string[];
  /** It reloads systemd's units once, while the downloads run. A reload is slow, so `join` enables units without one. */
  install: string[];
  join: string[];
}
