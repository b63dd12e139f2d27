// A stack is one use of a module: a machine, or a stage of an environment. Its record is a Secret that holds all that is
// needed to destroy it again. The provider writes the order, and a runner the rest.

import {
  GROUP,
  type MachineAddress,
  type MachineClaim,
  type NodeEnvironment,
  readSecretText,
  type Secret,
} from "@nodeyard/types";

export type Stage = "node" | "infrastructure" | "kubernetes";

export const StackLabel = { stage: `${GROUP}/tofu-stage`, environment: `${GROUP}/tofu-environment` } as const;

/** On a record: the operator confirms that the cloud holds nothing of this stack except what its state shows. */
export const CLEANED_UP = `${GROUP}/cleaned-up`;

/** On a Secret with credentials: the name of the NodeProvider whose modules may use it. */
export const CREDENTIALS_LABEL = "terraform.vcluster.com/provider";

export interface Inputs {
  /** The module is this text, or else the folder `subPath` of the record's archive. */
  inline?: string;
  subPath?: string;
  timeoutMs: number;
  vcluster: Record<string, unknown>;
  provider: string;
  /** Only their names, so that they can be rotated. */
  credentials: string[];
  kubeconfig?: { name: string; key?: string };
  /** For a module with a backend of its own. */
  workspace: string;
}

export interface Subject {
  stage: Stage;
  /** The key of its MachineClaim or NodeEnvironment. */
  owner: string;
  /** What a machine needs before it is applied. */
  environment?: Pick<NodeEnvironment, "metadata" | "spec">;
  /** A fingerprint of the module. */
  revision: string;
  /** The value of its environment's reapply annotation when it was last ordered. */
  reapply?: string;
}

export interface Order {
  run: number;
  goal: "apply" | "destroy";
}

export interface Failure {
  reason: string;
  message: string;
}

export interface Result {
  run: number;
  at: string;
  failure?: Failure;
  /** Consecutive failures. */
  failures: number;
  /** Its state is in a Secret of the provider's, and holds resources. */
  isTracked?: boolean;
  addresses?: MachineAddress[];
  providerId?: string;
  /** Of what the run was authenticated with. */
  credentialsDigest?: string;
}

/** The provider's numbered request to ask the cloud about a machine. It is pending until a result has its number. */
export interface Check {
  run: number;
  at: string;
  /** Its claim's annotation. A result says nothing about a later time that the node is not Ready. */
  notReadySince: string;
}

export interface Finding {
  /** `unknown` is any doubt. `unsupported` is final: the module does not show which resource is its machine. */
  state: "running" | "stopped" | "gone" | "unknown" | "unsupported";
  message?: string;
}

export interface CheckResult extends Check, Finding {
  /** Of the last credentials with which a check has found the machine. */
  credentialsDigest?: string;
}

export interface Journal {
  /** Set before OpenTofu starts, and cleared with the result. It tells the next runner that the last one died. */
  running?: Order;
  /** If not, there is nothing to destroy. */
  hasApplied?: boolean;
  /** An apply was killed, so anything may exist that the state does not show. */
  isDirty?: boolean;
  /** Resources whose creation was interrupted. */
  interrupted?: string[];
  /** A run of ours died, and may have left the state locked. */
  mayHoldLock?: boolean;
  /** So that a destroy gets the plugin versions of its apply. */
  lockFile?: string;
}

export type Outputs = Record<string, { value: unknown; sensitive: boolean }>;

export interface StackFields {
  subject: Subject;
  inputs?: Inputs;
  /** The NodeEnvironment that it was bound to. */
  environment?: { object: object; outputs: Outputs };
  /** None while a machine waits for its environment. */
  order?: Order;
  journal?: Journal;
  applied?: Result;
  destroyed?: Result;
  check?: Check;
  checked?: CheckResult;
  outputs?: Outputs;
  /** The end of what a machine's apply has printed, without its secrets. */
  log?: string;
}

export interface Stack extends StackFields {
  metadata: Secret["metadata"];
  /** A gzipped tar file, in base64. */
  archive?: string;
}

export function parseStack(record: Secret): Stack {
  const { archive, ...data } = record.data ?? {};
  const fields = Object.keys(data).map((key): [string, unknown] => [
    key,
    JSON.parse(readSecretText(record, key) ?? ""),
  ]);
  return { ...(Object.fromEntries(fields) as unknown as StackFields), metadata: record.metadata, archive };
}

export function encodeFields(fields: Partial<StackFields>): Record<string, string> {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [key, Buffer.from(JSON.stringify(value)).toString("base64")]));
}

export function getEnvironmentKey({ subject }: Stack): string | undefined {
  const { namespace, name } = subject.environment?.metadata ?? {};
  return subject.stage === "node" ? name && `${namespace}/${name}` : subject.owner;
}

/** The provider's cache holds neither modules nor values. */
export const STACK_CACHE = {
  labelSelector: StackLabel.stage,
  trim({ metadata, data = {} }: Secret): Secret {
    const keys = ["subject", "order", "applied", "destroyed", "check", "checked"];
    const kept = Object.entries(data).filter(([key]) => keys.includes(key));
    return { metadata, data: Object.fromEntries(kept) };
  },
  indexes: { environment: (record: Secret) => [getEnvironmentKey(parseStack(record))] },
};

/** A machine's claim, as its module was given it. */
export function readClaim(stack: Stack | undefined): MachineClaim | undefined {
  return stack?.inputs?.vcluster.nodeClaim as MachineClaim | undefined;
}

export function isCleanedUp({ metadata }: Stack): boolean {
  return metadata.annotations?.[CLEANED_UP] === "true";
}

/** The names that OpenTofu's kubernetes backend gives them. */
export function getStateNames(stackName: string): { secret: string; lock: string } {
  return { secret: `tfstate-default-${stackName}`, lock: `lock-tfstate-default-${stackName}` };
}
