import { HostError } from "./host-error.ts";
import { JOIN_FILES } from "./host-files.ts";
import { INSPECT } from "./scripts.ts";
import type { Session } from "./session.ts";

export interface Hardware {
  cpu: number;
  memory: number;
  architecture: string;
  gpus: Record<string, number>;
}

export interface Inspection {
  hardware: Hardware;
  /** The UID of the claim that the host itself says it is allocated to. */
  claimUid?: string;
  /** Those of JOIN_FILES that exist. */
  files: string[];
  /** What shows that it is, or was, a node. */
  leftovers: string[];
}

const GPU_VENDORS = { "0x10de": "nvidia.com/gpu", "0x1002": "amd.com/gpu" };
const ARCHITECTURES: Record<string, string> = { x86_64: "amd64", aarch64: "arm64" };

export async function inspect(session: Session): Promise<Inspection> {
  return parseInspection((await session.run(INSPECT, { timeoutMs: 60_000 })).output);
}

/** Returns only validated values, because they go into records and messages. */
export function parseInspection(output: string): Inspection {
  const readValues = (name: string): string[] =>
    [...output.matchAll(new RegExp(`^${name} ([\\w./ -]{1,80})$`, "gm"))].map(([, value = ""]) => value);
  const [[user], [machine = ""], [cpu], [memory], [claimUid]] = [
    readValues("user"),
    readValues("architecture"),
    readValues("cpu"),
    readValues("memory"),
    readValues("claim"),
  ];
  if (user !== "0")
    throw new HostError(
      "AccessDenied",
      "commands do not run as root there. Log in as root, or allow sudo with no password.",
    );
  if (!/^end$/m.test(output) || !(Number(cpu) > 0 && Number(memory) > 0)) {
    throw new HostError(
      "InspectionFailed",
      "it does not show its CPUs and memory. It needs Linux, with getconf and awk.",
    );
  }
  const gpus = Object.entries(GPU_VENDORS).map(
    ([vendor, name]) => [name, readValues("gpu").filter((each) => each === vendor).length] as const,
  );
  const architecture = Object.hasOwn(ARCHITECTURES, machine) ? (ARCHITECTURES[machine] ?? "") : machine;
  const hardware = {
    cpu: Number(cpu),
    memory: Number(memory) * 1024,
    architecture,
    gpus: Object.fromEntries(gpus.filter(([, count]) => count > 0)),
  };
  return {
    hardware,
    claimUid,
    files: JOIN_FILES.filter((path) => readValues("file").includes(path)),
    leftovers: readValues("leftover").slice(0, 5),
  };
}
