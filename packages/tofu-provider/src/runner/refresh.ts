// What a refresh-only plan says about a machine. The plan is as `tofu show -json` prints it.
import type { Finding } from "../stacks/record.ts";
import { isStopped } from "./machine-resource.ts";
import type { Attributes, StateResource } from "./state.ts";

/** An output of a node module: `stopped`, `gone`, or anything else for a machine that runs. */
export const STATE_OUTPUT = "machine_state";

interface PlanModule {
  resources?: { address: string; values?: Attributes }[];
  child_modules?: PlanModule[];
}

export interface Plan {
  errored?: boolean;
  prior_state?: { values?: { root_module?: PlanModule } };
  resource_drift?: { address: string; change: { actions: string[] } }[];
  output_changes?: Partial<Record<string, { after?: unknown }>>;
}

/** As the cloud has just reported them. */
export function readRefreshed({ prior_state: state }: Plan, address: string): Attributes | undefined {
  const list = ({ resources = [], child_modules: children = [] }: PlanModule = {}): NonNullable<
    PlanModule["resources"]
  > => [...resources, ...children.flatMap((child) => list(child))];
  return list(state?.values?.root_module).find((resource) => resource.address === address)?.values;
}

/** A resource that the plan merely lacks is not gone: only its plugin's own "deleted" counts. */
export function readMachineState(plan: Plan, machine: StateResource | undefined): Finding["state"] {
  const drift = plan.resource_drift?.find(({ address }) => address === machine?.address);
  if (drift?.change.actions.join() === "delete") return "gone";
  // It keeps the old attributes of what it could not read.
  if (plan.errored) return "unknown";
  const output = plan.output_changes?.[STATE_OUTPUT]?.after;
  if (output === "gone" || output === "stopped") return output;
  if (typeof output === "string") return "running";
  const current = machine && readRefreshed(plan, machine.address);
  if (!machine || !current) return "unknown";
  return isStopped(machine, current) ? "stopped" : "running";
}
