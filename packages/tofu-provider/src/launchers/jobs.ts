import { type Client, Informer, type Log } from "@nodeyard/kube";
import {
  buildOwnerReference,
  GROUP,
  isConditionTrue,
  type Job,
  Jobs,
  NodeLabel,
  type Secret,
  Secrets,
} from "@nodeyard/types";
import type { Launcher } from "./launcher.ts";

const STACK_LABEL = `${GROUP}/tofu-stack`;
const RUN_LABELS = { "app.kubernetes.io/name": "tofu-run" };
/** For a Job that was deleted before the cache had seen it. */
const EXPECTATION_TIMEOUT_MS = 30_000;

type PodTemplate = NonNullable<Job["spec"]>["template"];

interface Options {
  namespace: string;
  args: string[];
  template: PodTemplate;
  log: Log;
}

/** Runners as Jobs, which spread over nodes and outlive the provider. */
export class JobLauncher implements Launcher {
  onEnd = (): void => undefined;
  private readonly jobs: Informer<Job>;
  /** Jobs that were created and are not in the cache yet, with their stacks. */
  private readonly expected = new Map<string, string>();

  constructor(
    private readonly host: Client,
    private readonly options: Options,
  ) {
    const { namespace, log } = options;
    this.jobs = new Informer(host, Jobs, {
      namespace,
      log,
      labelSelector: STACK_LABEL,
      trim: ({ metadata, status }) => ({ metadata, status }),
    });
    this.jobs.onChange(({ key, after }) => {
      this.expected.delete(key);
      if (!after || hasEnded(after)) this.onEnd();
    });
  }

  listActive(): Set<string> {
    const unfinished = this.jobs.list().filter((job) => !hasEnded(job));
    return new Set([
      ...this.expected.values(),
      ...unfinished.map(({ metadata }) => metadata.labels?.[STACK_LABEL] ?? ""),
    ]);
  }

  async launch(record: Secret, isCheck: boolean): Promise<void> {
    const { namespace, args, template } = this.options;
    const stack = record.metadata.name;
    const labels = { ...RUN_LABELS, [STACK_LABEL]: stack };
    const metadata = {
      namespace,
      name: `${stack}-${Date.now().toString(36)}`,
      labels,
      ownerReferences: [buildOwnerReference(Secrets, record)],
    };
    const pod = buildPodTemplate(template, labels, [...args, `--stack=${stack}`]);
    // Checks repeat, and their results are in the record.
    const ttlSecondsAfterFinished = isCheck ? 60 : 3600;
    // The provider decides what follows a failure.
    await this.host.create(Jobs, { metadata, spec: { backoffLimit: 0, ttlSecondsAfterFinished, template: pod } });

    const key = `${namespace}/${metadata.name}`;
    if (this.jobs.get(key)) return;
    this.expected.set(key, stack);
    setTimeout(() => this.expected.delete(key) && this.onEnd(), EXPECTATION_TIMEOUT_MS).unref();
  }

  waitForSync(signal: AbortSignal): Promise<void> {
    return this.jobs.waitForSync(signal);
  }

  run(signal: AbortSignal): Promise<void> {
    return this.jobs.run(signal);
  }
}

function hasEnded(job: Job): boolean {
  return isConditionTrue(job, "Complete") || isConditionTrue(job, "Failed");
}

export function buildPodTemplate(
  { metadata, spec }: PodTemplate,
  labels: Record<string, string>,
  args: string[],
): PodTemplate {
  const [first = { name: "tofu" }, ...others] = spec?.containers ?? [];
  const spread = {
    maxSkew: 1,
    topologyKey: NodeLabel.hostname,
    whenUnsatisfiable: "ScheduleAnyway",
    labelSelector: { matchLabels: RUN_LABELS },
  };
  const doNotEvict = {
    "karpenter.sh/do-not-disrupt": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
  };
  return {
    metadata: { labels: { ...metadata?.labels, ...labels }, annotations: { ...doNotEvict, ...metadata?.annotations } },
    spec: {
      // Time for OpenTofu to stop gracefully, and for the result to be saved.
      terminationGracePeriodSeconds: 90,
      topologySpreadConstraints: [spread],
      ...spec,
      restartPolicy: "Never",
      containers: [{ ...first, args }, ...others],
    },
  };
}
