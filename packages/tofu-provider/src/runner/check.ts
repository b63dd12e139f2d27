// Asks the cloud about a machine with a refresh-only plan, which is never applied. It takes no lock and writes no state.
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pause } from "@nodeyard/kube";
import { STOP_CONFIRMATION_MS } from "@nodeyard/provider";
import { getErrorMessage } from "@nodeyard/types";
import type { Finding, Stack } from "../stacks/record.ts";
import { buildAccountQuery } from "./aws-account.ts";
import { findMachineResource, getMachineType, RESOURCE_OUTPUT } from "./machine-resource.ts";
import { type Plan, readMachineState, readRefreshed, STATE_OUTPUT } from "./refresh.ts";
import { parseState, type State } from "./state.ts";
import { RunError } from "./tofu.ts";
import type { Workspace } from "./workspace.ts";

type Run = (...args: string[]) => Promise<string>;

const READ_ONLY = ["-input=false", "-lock=false", "-no-color"];
const PLAN_FILE = "nodeyard.tfplan";
const OTHER_ACCOUNT =
  "The cloud did not find it, but the credentials may be those of another account or region. If it is gone, delete this claim.";

/** Throws if the cloud cannot be asked. */
export async function checkMachine(stack: Stack, workspace: Workspace, signal: AbortSignal): Promise<Finding> {
  const run: Run = async (...args) => {
    const { failure, text } = await workspace.tofu.run(args, signal);
    if (failure) throw new RunError(failure);
    return text;
  };
  await run("init", ...READ_ONLY);
  if (workspace.hasOwnBackend) await run("workspace", "select", stack.inputs?.workspace ?? "");
  const state = parseState(await run("state", "pull"));
  if (state.resources.length === 0) throw new Error("Its state is missing or empty. Restore it.");

  const ask = await prepareQuery(stack, workspace, state, run);
  const first = await ask();
  if (first.state !== "stopped") return first;
  await pause(STOP_CONFIRMATION_MS, signal);
  return ask();
}

async function prepareQuery(
  stack: Stack,
  workspace: Workspace,
  state: State,
  run: Run,
): Promise<() => Promise<Finding>> {
  const found = findMachineResource(state);
  const machine = typeof found === "string" ? undefined : found;
  const hasStateOutput = STATE_OUTPUT in state.outputs;
  if (typeof found === "string" && !hasStateOutput) {
    const message = `Its node is not Ready, and the cloud cannot be asked about it. ${found} Give it an output ${RESOURCE_OUTPUT} or ${STATE_OUTPUT}.`;
    return () => Promise.resolve({ state: "unsupported", message });
  }
  const account = machine && buildAccountQuery(machine);
  if (account) await writeFile(join(workspace.directory, "nodeyard-account.tf.json"), account.file);
  // The rest of the module would only cost time. The output may depend on any part of it.
  const targets = machine && !hasStateOutput ? [machine.address, ...(account?.targets ?? [])] : [];
  const isTrusted =
    (machine && getMachineType(machine).hasOwnAddress) ||
    [stack.applied, stack.checked].some((earlier) => earlier?.credentialsDigest === workspace.credentialsDigest);

  return async () => {
    const { plan, error } = await refresh(workspace, targets, run);
    const current = readMachineState(plan, machine);
    if (current === "unknown") return { state: current, message: error ?? "OpenTofu's refresh did not show it." };
    const isSameAccount = account ? account.matches((address) => readRefreshed(plan, address)) : isTrusted;
    return current === "gone" && !isSameAccount ? { state: "unknown", message: OTHER_ACCOUNT } : { state: current };
  };
}

/** An output that reads a counted machine fails once that is gone. OpenTofu saves such a plan too, marked as errored. */
async function refresh({ directory }: Workspace, targets: string[], run: Run): Promise<{ plan: Plan; error?: string }> {
  await rm(join(directory, PLAN_FILE), { force: true });
  const flags = [...READ_ONLY, `-out=${PLAN_FILE}`, ...targets.map((each) => `-target=${each}`)];
  const error = await run("plan", "-refresh-only", ...flags).then(() => undefined, getErrorMessage);
  const text = await run("show", "-json", PLAN_FILE).catch((cause: unknown) => {
    throw error ? new Error(error) : cause;
  });
  return { plan: { ...(JSON.parse(text) as Plan), errored: error !== undefined }, error };
}
