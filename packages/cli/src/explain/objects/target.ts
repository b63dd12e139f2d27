// Which object a command line asks about.
import { UsageError } from "@nodeyard/config";

/** With the spellings that kubectl takes. */
const KINDS = {
  node: ["node", "nodes", "no"],
  nodeClaim: ["nodeclaim", "nodeclaims", "nodeclaim.karpenter.sh"],
  claim: ["claim", "claims", "machineclaim", "machineclaims", "machineclaim.nodeyard.dev", "machine"],
  service: ["service", "services", "svc"],
} as const;

export interface Target {
  /** `pod` also stands for a pod's controller, whose kind stays in `text`. */
  kind: keyof typeof KINDS | "pod";
  text: string;
}

/** `KIND/NAME`, `KIND NAME`, or a pod's name. */
export function parseTarget(operands: string[]): Target {
  const text = operands.join("/");
  const [first = "", ...rest] = text.split("/");
  if ([first, ...rest].includes("")) throw new UsageError(`"${text}" lacks a name. Write POD, or KIND/NAME.`);
  const kinds = Object.keys(KINDS) as (keyof typeof KINDS)[];
  const kind = kinds.find((each) => KINDS[each].some((word) => word === first.toLowerCase()));
  if (!kind || rest.length === 0) return { kind: "pod", text };
  if (rest.length > (kind === "node" || kind === "nodeClaim" ? 1 : 2))
    throw new UsageError(`"${rest.join("/")}" is not the name of a ${first}.`);
  return { kind, text: rest.join("/") };
}
