import type { Hardware } from "../hosts/record.ts";
import { JOIN_FILES } from "./host-files.ts";
import { INSPECT } from "./scripts.ts";
import { HostError, type Session } from "./session.ts";

export interface Inspection {
  hardware: Hardware;
  /** The UID of the claim that the host itself says it is lent to. */
  loan?: string;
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

/** Only checked values come out, because they go into records and messages. */
export function parseInspection(output: string): Inspection {
  const all = (name: string): string[] =>
    [...output.matchAll(new RegExp(`^${name} ([\\w./ -]{1,80})$`, "gm"))].map(([, value = ""]) => value);
  const [[user], [machine = ""], [cpu], [memory], [loan]] = [
    all("user"),
    all("architecture"),
    all("cpu"),
    all("memory"),
    all("loan"),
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
    ([vendor, name]) => [name, all("gpu").filter((each) => each === vendor).length] as const,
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
    loan,
    files: JOIN_FILES.filter((path) => all("file").includes(path)),
    leftovers: all("remnant").slice(0, 5),
  };
}
