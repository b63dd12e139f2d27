import { findMachineResource, formatNativeId } from "./machine-resource.ts";
import type { State } from "./state.ts";
import { RunError } from "./tofu.ts";

const PROVIDER_ID = /^(?!nodeyard:)[a-z][\w.+-]*:\/\/[\w./:@=+()-]{1,500}$/;
const FIX = `Give the module an output provider_id with the ID that the cloud's controller expects, such as "aws:///ZONE/INSTANCE". Or set the NodeProvider's providerID to nodeyard.`;

/** From a node module's output `provider_id`, or else from its machine's resource. Throws if there is none. */
export function findProviderId(state: State): string {
  const output = state.outputs.provider_id;
  if (output?.sensitive) throw buildError("The output provider_id is sensitive. Wrap its value in nonsensitive().");
  if (output) {
    if (typeof output.value === "string" && PROVIDER_ID.test(output.value)) return output.value;
    throw buildError(`The output provider_id is not of the form CLOUD://ID. ${FIX}`);
  }
  const machine = findMachineResource(state);
  if (typeof machine === "string") throw buildError(`${machine} ${FIX}`);
  const id = formatNativeId(machine);
  if (!id) throw buildError(`No ID is known for ${machine.address}. ${FIX}`);
  return id;
}

function buildError(cause: string): RunError {
  return new RunError({ reason: "NoProviderID", message: `The machine needs a native provider ID. ${cause}` });
}
