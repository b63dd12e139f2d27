// KubeVirt copies a guest's serial console into the log of a container of its launcher pod.
import { type Client, getObjectPath, hasCode } from "@nodeyard/kube";
import { type BootOutput, isOwned, type Machine } from "@nodeyard/provider";
import { formatSelector, LAUNCHER_LABELS, type Pod, Pods, toSelector } from "@nodeyard/types";
import { getListScope } from "../template/ownership.ts";

const CONTAINER = "guest-console-log";
const SOURCE = "serial console";
const MAX_BYTES = 1_048_576;
const TAIL_LINES = 2000;
/** A runtime splits a line at 16 KiB, so this many always fit. */
const TAIL_LONG_LINES = 60;

const DISABLED =
  "KubeVirt does not log this VM's serial console. In the VM's template, set spec.template.spec.domain.devices.logSerialConsole to true, and leave autoattachSerialConsole on. That overrides the cluster's disableSerialConsoleLog.";
const SILENT =
  "The serial console is empty. If that lasts, the image does not boot, or its kernel's command line lacks console=ttyS0 (ttyAMA0 on arm64).";

export async function readConsoleLog(
  client: Client,
  machine: Machine,
  signal: AbortSignal,
): Promise<BootOutput | undefined> {
  const { namespace, labelSelector: own } = getListScope(machine);
  try {
    const labelSelector = `${own},${formatSelector(toSelector(LAUNCHER_LABELS))}`;
    const pods = await client.list(Pods, { namespace, labelSelector, signal });
    const launchers = selectLaunchers(pods.filter((pod) => isOwned(pod, machine)));
    if (launchers.length === 0) return undefined;
    if (!launchers.some(hasConsoleLog)) return { source: SOURCE, note: DISABLED };
    const reads = launchers.filter(hasConsoleLog).map((pod) => readLog(client, pod, signal));
    // The earlier pod's host may be gone.
    const text = (
      await Promise.all(reads.map((read, at) => (at < reads.length - 1 ? read.catch(() => "") : read)))
    ).join("");
    return { source: SOURCE, text, note: text ? undefined : SILENT };
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    const fix = machine.location.secretName
      ? `Against the VMs' cluster, run: nodeyard access infrastructure -n ${namespace}`
      : `Upgrade vm-provider's chart, with ${namespace} in vmNamespaces.`;
    const note = `vm-provider may not read the serial console. It needs list on pods and get on pods/log in ${namespace}. ${fix}`;
    return { source: SOURCE, note };
  }
}

/** The last two that have started, oldest first. After a migration or a restart, the boot is in the earlier one's log. */
export function selectLaunchers(pods: Pod[]): Pod[] {
  return pods
    .filter(({ status }) => ["Running", "Succeeded", "Failed"].includes(status?.phase ?? ""))
    .sort((a, b) => (a.metadata.creationTimestamp ?? "").localeCompare(b.metadata.creationTimestamp ?? ""))
    .slice(-2);
}

/** Newer versions of KubeVirt run it as an init container that stays. */
export function hasConsoleLog({ spec }: Pod): boolean {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])].some(({ name }) => name === CONTAINER);
}

/** `limitBytes` cuts off the end, which is what matters. So a reply that reaches it is asked for again with fewer lines. */
async function readLog(client: Client, { metadata }: Pod, signal: AbortSignal): Promise<string> {
  const path = `${getObjectPath(Pods, metadata)}/log`;
  const read = (tailLines: number): Promise<string> =>
    client.text({ method: "GET", path, query: { container: CONTAINER, tailLines, limitBytes: MAX_BYTES }, signal });
  const text = await read(TAIL_LINES);
  return Buffer.byteLength(text) < MAX_BYTES ? text : read(TAIL_LONG_LINES);
}
