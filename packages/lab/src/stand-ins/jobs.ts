import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { type Client, forwardAbort, Informer, type Log } from "@nodeyard/kube";
import { formatTimestamp, getErrorMessage, type Job, Jobs } from "@nodeyard/types";
import { findBundle } from "../repository.ts";

export interface JobOptions {
  namespace: string;
  /** The service whose bundle is in the Jobs' image. */
  service: string;
  /** Of the Jobs' ServiceAccount. */
  kubeconfig: string;
  logFile: string;
  env: NodeJS.ProcessEnv;
}

/** A stand-in for the Job controller and a kubelet. It runs each Job's arguments as a process, outside the lab's network. */
export class JobStandIn {
  /** By the name of the Job. Aborting one simulates the loss of its node. */
  readonly pods = new Map<string, AbortController>();
  /** The most that have run at once. */
  peak = 0;

  constructor(
    private readonly client: Client,
    readonly options: JobOptions,
    private readonly log: Log,
  ) {}

  run(signal: AbortSignal): Promise<void> {
    const jobs = new Informer(this.client, Jobs, { namespace: this.options.namespace, log: this.log });
    jobs.onChange(({ before, after }) => {
      if (before || !after) return;
      this.runJob(after, signal).catch(
        (error) => signal.aborted || this.log.error({ error: getErrorMessage(error) }, "a Job failed"),
      );
    });
    return jobs.run(signal);
  }

  private async runJob({ metadata, spec }: Job, signal: AbortSignal): Promise<void> {
    const { service, kubeconfig, logFile, env } = this.options;
    const args = [
      findBundle(service),
      ...(spec?.template.spec?.containers[0]?.args ?? []),
      `--kubeconfig=${kubeconfig}`,
    ];
    const [pod, output, startTime] = [new AbortController(), openSync(logFile, "a"), formatTimestamp(new Date())];
    const child = spawn(process.execPath, args, { detached: true, env, stdio: ["ignore", output, output] });
    closeSync(output);
    await once(child, "spawn");
    const release = forwardAbort(pod, signal);
    const kill = (): boolean => process.kill(-(child.pid ?? NaN), "SIGKILL");
    pod.signal.addEventListener("abort", kill);
    this.peak = Math.max(this.peak, this.pods.set(metadata.name, pod).size);
    await once(child, "exit");
    pod.signal.removeEventListener("abort", kill);
    release();
    this.pods.delete(metadata.name);

    const isComplete = child.exitCode === 0;
    const conditions = (isComplete ? ["SuccessCriteriaMet", "Complete"] : ["FailureTarget", "Failed"]).map((type) => ({
      type,
      status: "True",
    }));
    const status = { startTime, conditions, completionTime: isComplete ? formatTimestamp(new Date()) : undefined };
    await this.client.patch(Jobs, metadata, { status }, { subresource: "status" });
  }
}
