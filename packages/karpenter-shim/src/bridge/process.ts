import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, readFileSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { UsageError } from "@nodeyard/config";
import { computeBackoffMs, type Identity, type Log, repeat } from "@nodeyard/kube";
import type { Term } from "@nodeyard/service";
import type { CustomResourceDefinition } from "@nodeyard/types";
import type { Settings } from "../settings.ts";
import { buildBatchEnvironment } from "./batch.ts";
import type { KarpenterHandle } from "./handle.ts";
import type { KarpenterFailure } from "./health.ts";

export interface BridgeOptions {
  program: string;
  socket: string;
  /** The tenant's. Without one, Karpenter uses the pod's ServiceAccount. */
  kubeconfig?: string;
  batch: Settings["batch"];
  /** Where the shim reaches the tenant, which may not be where that kubeconfig says. */
  getIdentity: () => Identity;
  getLabelKeys: () => Set<string>;
  getGates: () => string[];
  onExit: () => void;
  onFailure: (failure: KarpenterFailure | undefined) => void;
  handle: KarpenterHandle;
  log: Log;
}

const TICK_MS = 250;
/** Also without a Lease, the bridge must not outlast a shim that hangs. */
const MAX_TERM_MS = 30_000;
/** The bridge has no liveness probe of its own. This is counted in ticks, so that a pause of the shim does not count. */
const MAX_SILENCE_MS = 30_000;
const STOP_GRACE_MS = 5000;
const HEALTHY_RUN_MS = 30_000;
const RESTART_BACKOFF = { initialMs: 500, maxMs: 15_000 };

/** The bridge is built beside the shim's bundle. An installed demo has it elsewhere, because its own folder may be read-only. */
export function findBridge(): string {
  const program = process.env.NODEYARD_BRIDGE ?? fileURLToPath(new URL("bridge", import.meta.url));
  try {
    accessSync(program, constants.X_OK);
    return program;
  } catch {
    throw new UsageError(`${program} is missing. Build it with \`npm run build\`, which needs Go.`);
  }
}

export async function readKarpenterDefinitions(program: string): Promise<CustomResourceDefinition[]> {
  const { stdout } = await promisify(execFile)(program, ["crds"], { maxBuffer: 16 * 1024 * 1024 });
  return JSON.parse(stdout) as CustomResourceDefinition[];
}

/** Keeps Karpenter running for as long as the term lasts. */
export async function superviseBridge(
  options: BridgeOptions,
  term: Pick<Term, "signal" | "remainingMs">,
): Promise<void> {
  let [failures, delayMs] = [0, 0];
  const getDelayMs = (): number => delayMs;
  await repeat(term.signal, getDelayMs, async () => {
    const started = performance.now();
    const hasCrashed = (await runBridge(options, term)) === "crashed";
    if (hasCrashed) failures = performance.now() - started > HEALTHY_RUN_MS ? 1 : failures + 1;
    delayMs = hasCrashed ? computeBackoffMs(RESTART_BACKOFF, failures) : 0;
  });
}

async function runBridge(
  options: BridgeOptions,
  term: Pick<Term, "signal" | "remainingMs">,
): Promise<"stopped" | "crashed"> {
  const { program, socket, kubeconfig, handle, log } = options;
  const isOutdated = watchInputs(options);
  const { server, tls } = options.getIdentity();
  const gates = options.getGates();
  const env = {
    ...process.env,
    ...buildBatchEnvironment(options.batch),
    NODEYARD_SHIM_SOCKET: socket,
    KUBECONFIG: kubeconfig,
    NODEYARD_TENANT_SERVER: server,
    NODEYARD_TENANT_SERVER_NAME: tls.servername,
    DISABLE_LEADER_ELECTION: "true",
    FEATURE_GATES: [process.env.FEATURE_GATES, ...gates.map((gate) => `${gate}=true`)].filter(Boolean).join(),
  };
  const child = spawn(program, { env, stdio: ["pipe", "inherit", "inherit", "pipe"] });
  await once(child, "spawn");
  const exited = once(child, "exit");
  const [input, answers] = [child.stdin as Writable, child.stdio[3] as Readable];
  // A broken pipe only means that it has exited.
  for (const pipe of [input, answers]) pipe.on("error", () => undefined);
  let silenceMs = 0;
  answers.on("data", () => (silenceMs = 0));
  log.info({ gates, pid: child.pid }, "Karpenter started");
  handle.health.recordStart();
  const reportHealth = (): void => {
    handle.updateFailure();
    options.onFailure(handle.failure);
  };

  const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
  const ended = new AbortController();
  await repeat(AbortSignal.any([term.signal, ended.signal]), TICK_MS, () => {
    if (!isRunning() || isOutdated()) return ended.abort();
    silenceMs += TICK_MS;
    if (silenceMs === MAX_SILENCE_MS) {
      log.error({ silenceMs }, "Karpenter does not answer, killing it");
      child.kill("SIGKILL");
    }
    input.write(`${Math.floor(Date.now() + Math.min(term.remainingMs(), MAX_TERM_MS))}\n`);
    handle.running ??= { since: performance.now(), input };
    reportHealth();
  });
  handle.running = undefined;
  if (!isRunning()) {
    const status = child.exitCode ?? child.signalCode;
    log.error({ status }, "Karpenter exited");
    handle.health.recordCrash(String(status));
    options.onExit();
    reportHealth();
    return "crashed";
  }
  child.kill(term.remainingMs() > 0 ? "SIGTERM" : "SIGKILL");
  const deadline = setTimeout(() => child.kill("SIGKILL"), STOP_GRACE_MS);
  await exited;
  clearTimeout(deadline);
  log.info({}, "Karpenter stopped");
  return "stopped";
}

/** Karpenter reads its kubeconfig, the label keys and its gates once. A key or gate that is not needed any more can stay. */
function watchInputs({ kubeconfig, getIdentity, getLabelKeys, getGates }: BridgeOptions): () => boolean {
  const readKubeconfig = (): string | undefined => {
    try {
      return kubeconfig && readFileSync(kubeconfig, "utf8");
    } catch {
      return undefined;
    }
  };
  const [text, before, keys, enabled] = [readKubeconfig(), getIdentity(), getLabelKeys(), getGates()];
  // The identity follows the file only once that is known to lead to the same cluster.
  const hasNewCredentials = (): boolean =>
    getIdentity() !== before && (getIdentity().server !== before.server || (readKubeconfig() || text) !== text);
  return () =>
    hasNewCredentials() ||
    [...getLabelKeys()].some((key) => !keys.has(key)) ||
    getGates().some((gate) => !enabled.includes(gate));
}
