// Makes stuck pods, and asks the real command about them.
import { BUSYBOX_IMAGE, type Cluster, until } from "@nodeyard/lab";
import {
  clusterScoped,
  findCondition,
  type Labels,
  namespaced,
  PersistentVolumeClaims,
  Pods,
  type PodSpec,
  StorageClasses,
} from "@nodeyard/types";
import type { ExpectStatic } from "vitest";
import { nodeyardJson } from "../support/cli.ts";

export type Spec = Partial<PodSpec> & { cpu?: string };

export const buildContainer = (name: string, cpu: string, rest: object = {}) => ({
  name,
  image: BUSYBOX_IMAGE,
  resources: { requests: { cpu } },
  ...rest,
});
const buildSpec = ({ cpu = "100m", ...spec }: Spec): PodSpec => ({
  containers: [buildContainer("app", cpu)],
  terminationGracePeriodSeconds: 0,
  ...spec,
});

export const withPort = (hostPort: number): Spec => ({
  containers: [buildContainer("app", "10m", { ports: [{ containerPort: 80, hostPort }] })],
});
export const withClaim = (claimName: string): Spec => ({
  volumes: [{ name: "data", persistentVolumeClaim: { claimName } }],
});
export const withAffinity = (kind: "podAffinity" | "podAntiAffinity", app: string, topologyKey: string): Spec => ({
  affinity: {
    [kind]: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector: { matchLabels: { app } }, topologyKey }],
    },
  },
});
export const withSpread = (app: string, topologyKey: string, rest: object = {}): Spec => ({
  topologySpreadConstraints: [
    { maxSkew: 1, topologyKey, whenUnsatisfiable: "DoNotSchedule", labelSelector: { matchLabels: { app } }, ...rest },
  ],
});
export const buildClaimSpec = (storageClassName?: string, rest: object = {}) => ({
  accessModes: ["ReadWriteOnce"],
  resources: { requests: { storage: "1Gi" } },
  storageClassName,
  ...rest,
});

/** One namespace of a cluster, with the flags that lead the command there. */
export class Workspace {
  constructor(
    readonly cluster: Cluster,
    readonly flags: string[],
    readonly namespace = "default",
  ) {}

  async enter(namespace: string): Promise<Workspace> {
    await this.cluster.addNamespace(namespace);
    return new Workspace(this.cluster, this.flags, namespace);
  }

  as(...flags: string[]): Workspace {
    return new Workspace(this.cluster, flags, this.namespace);
  }

  explain(name: string) {
    return nodeyardJson(["explain", name, `--namespace=${this.namespace}`, ...this.flags]);
  }

  /** The texts may be in the cause or in the fix. Each call of the command costs CPU, so it polls slowly. */
  async expectCause(expect: ExpectStatic, name: string, reason: string, ...texts: (string | RegExp)[]): Promise<void> {
    const ask = async () => {
      const answer = await this.explain(name);
      const text = `${answer.cause} ${answer.mend}`;
      const missing = texts.filter((each) => (typeof each === "string" ? !text.includes(each) : !each.test(text)));
      return { reason: answer.reason, missing: missing.length > 0 ? { missing, text } : undefined };
    };
    await expect.poll(ask, { interval: 2000, timeout: 100_000 }).toEqual({ reason });
  }

  async createPod(name: string, spec: Spec, labels: Labels = {}): Promise<void> {
    await this.cluster.client.create(Pods, {
      metadata: { namespace: this.namespace, name, labels },
      spec: buildSpec(spec),
    });
  }

  /** Resolves when the scheduler has refused it. */
  async createRefusedPod(name: string, spec: Spec, labels?: Labels): Promise<void> {
    await this.createPod(name, spec, labels);
    await until(
      `the scheduler to refuse ${name}`,
      async () => findCondition(await this.getPod(name), "PodScheduled")?.reason,
    );
  }

  /** Resolves with its node. */
  async createPlacedPod(name: string, spec: Spec, labels?: Labels): Promise<string> {
    await this.createPod(name, spec, labels);
    return until(`a node for ${name}`, async () => (await this.getPod(name)).spec?.nodeName, {
      timeoutMs: 100_000,
      intervalMs: 500,
    });
  }

  async createWorkload(kind: string, name: string, pod: Spec, rest: object = {}): Promise<void> {
    const [isJob, labels] = [kind === "Job", { app: name }];
    const template = { metadata: { labels }, spec: buildSpec({ ...pod, restartPolicy: isJob ? "Never" : undefined }) };
    await this.cluster.client.create(namespaced(isJob ? "batch/v1" : "apps/v1", kind), {
      metadata: { namespace: this.namespace, name },
      spec: { selector: isJob ? undefined : { matchLabels: labels }, template, ...rest },
    });
  }

  async createClaim(name: string, storageClassName?: string, rest?: object): Promise<void> {
    const metadata = { namespace: this.namespace, name };
    await this.cluster.client.create(PersistentVolumeClaims, {
      metadata,
      spec: buildClaimSpec(storageClassName, rest),
    });
  }

  /** A claim, and its volume, which only nodes with that label can use. */
  async createBoundClaim(name: string, key: string, value: string, accessModes = ["ReadWriteOnce"]): Promise<void> {
    const nodeSelectorTerms = [{ matchExpressions: [{ key, operator: "In", values: [value] }] }];
    await this.cluster.client.create(clusterScoped("v1", "PersistentVolume"), {
      metadata: { name: `${name}-volume` },
      spec: {
        accessModes,
        capacity: { storage: "1Gi" },
        csi: { driver: "disks.example.com", volumeHandle: name },
        claimRef: { namespace: this.namespace, name },
        nodeAffinity: { required: { nodeSelectorTerms } },
      },
    });
    await this.createClaim(name, "", { accessModes, volumeName: `${name}-volume` });
  }

  /** No driver has such a device. */
  async createResourceClaim(name: string): Promise<void> {
    await this.cluster.client.create(namespaced("resource.k8s.io/v1", "ResourceClaim"), {
      metadata: { namespace: this.namespace, name },
      spec: { devices: { requests: [{ name, exactly: { deviceClassName: "gpu.example.com" } }] } },
    });
  }

  /** No provisioner runs. */
  async createClass(name: string, volumeBindingMode: string, rest: object = {}): Promise<void> {
    const provisioner = "disks.example.com";
    await this.cluster.client.create(StorageClasses, { metadata: { name }, provisioner, volumeBindingMode, ...rest });
  }

  private async getPod(name: string) {
    return (await this.cluster.client.get(Pods, { namespace: this.namespace, name }))!;
  }
}
