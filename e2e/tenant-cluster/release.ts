// One release of charts/tenant-cluster, as the scenarios of life.test.ts use it.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { findBundle, type TenantClusterEnvironment, type TenantRelease, until } from "@nodeyard/lab";
import {
  formatSelector,
  getErrorMessage,
  getTenantClusterNames,
  isConditionTrue,
  isDeleting,
  MachineClaims,
  type Pod,
  Pods,
  readSecretText,
  Secrets,
  toSelector,
} from "@nodeyard/types";
import type { ExpectStatic } from "vitest";

/** Two clusters and their machines share the computer. */
export const SLOW = { timeoutMs: 240_000, intervalMs: 1000 };

export type Step = (title: string, work: (context: { expect: ExpectStatic }) => Promise<void>) => void;

export function buildPools() {
  const dynamic = [{ name: "workers", disruption: { consolidateAfter: "5s", budgets: [{ nodes: "100%" }] } }];
  return { enabled: true, autoNodes: [{ provider: "cloud", dynamic }] };
}

/** No two of these pods share a node. */
export function buildDeployment(name: string, container: object = {}, pod: object = {}) {
  const labels = { app: name };
  const term = {
    topologyKey: "kubernetes.io/hostname",
    labelSelector: { matchExpressions: [{ key: "app", operator: "Exists" }] },
  };
  const spec = {
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
    containers: [{ name, image: "nginx", ...container }],
    ...pod,
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

export function isReady(pod: Pod): boolean {
  return isConditionTrue(pod, "Ready") && !isDeleting(pod);
}

export class Release {
  /** The user's own file. It starts with the host's context. */
  readonly kubeconfig: string;
  readonly names;

  constructor(
    readonly env: TenantClusterEnvironment,
    readonly name: string,
  ) {
    this.names = getTenantClusterNames(name);
    this.kubeconfig = join(env.lab.directory, `${name}-user.kubeconfig`);
    copyFileSync(env.host.kubeconfig, this.kubeconfig);
  }

  install(release: TenantRelease): Promise<string> {
    return this.env.install(this.name, release);
  }

  /** A command line with the user's kubeconfig. */
  buildCommand(program: "nodeyard" | "kubectl", ...args: string[]): string[] {
    const start = program === "kubectl" ? [this.env.lab.tools.getPath(program)] : [process.execPath, findBundle("cli")];
    return ["env", "-i", `HOME=${this.env.lab.directory}`, `KUBECONFIG=${this.kubeconfig}`, ...start, ...args];
  }

  /** In the lab's network, where the endpoints are. */
  nodeyard(...args: string[]): Promise<string> {
    return this.env.lab.traffic.runOutside(...this.buildCommand("nodeyard", ...args));
  }

  /** In whatever context `nodeyard connect` has made current. */
  kubectl(...args: string[]): Promise<string> {
    return this.env.lab.traffic.runOutside(...this.buildCommand("kubectl", ...args));
  }

  hostKubectl(...args: string[]): Promise<string> {
    return this.env.host.kubectl([`--namespace=${this.name}`, ...args]);
  }

  helm(command: string, ...args: string[]): Promise<string> {
    return this.env.host.helm([command, this.name, ...args, `--namespace=${this.name}`]);
  }

  /** Helm's own --wait can fail at once, on an object that is still terminating. */
  async uninstall(...flags: string[]): Promise<void> {
    await this.helm("uninstall", ...flags);
    const listRunning = () => this.env.host.client.list(Pods, { namespace: this.name, labelSelector: "!job-name" });
    await until(`the pods of ${this.name} to go`, async () => (await listRunning()).length === 0, SLOW);
  }

  async describe() {
    const { clusters } = JSON.parse(await this.nodeyard("status", `--namespace=${this.name}`, "--output=json"));
    return clusters[0];
  }

  listPods(kind: "controlPlanePods" | "etcdPods"): Promise<Pod[]> {
    const labelSelector = formatSelector(toSelector(this.names[kind]));
    return this.env.host.client.list(Pods, { namespace: this.name, labelSelector });
  }

  /** Resolves when there are that many, and all are Ready. */
  waitForPods(kind: "controlPlanePods" | "etcdPods", count: number, isWanted?: (pod: Pod) => boolean): Promise<Pod[]> {
    const find = async () => {
      const pods = await this.listPods(kind);
      return pods.length === count && pods.every((pod) => isReady(pod) && (isWanted?.(pod) ?? true)) && pods;
    };
    return until(`${count} ${kind} of ${this.name}`, find, SLOW);
  }

  waitForRefusal(pattern: RegExp): Promise<string> {
    const find = async () =>
      Object.values((await this.env.getStatus(this.name)).pods).find(({ waitingFor }) => waitingFor?.match(pattern))
        ?.waitingFor;
    return until(`a pod of ${this.name} to refuse with ${pattern}`, find, SLOW);
  }

  async readSecret(name: string, key: string): Promise<string> {
    return readSecretText((await this.env.host.client.get(Secrets, { namespace: this.name, name }))!, key)!;
  }

  async listMachines(): Promise<string[]> {
    const claims = await this.env.host.client.list(MachineClaims, { namespace: `${this.name}-machines` });
    return claims.map(({ metadata }) => metadata.name);
  }
}

/** Resolves with the message of a failure, and with nothing after a success. */
export function findFailure(work: Promise<unknown>): Promise<string | undefined> {
  return work.then(() => undefined, getErrorMessage);
}
