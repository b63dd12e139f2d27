import { ApiError, type Client, hasCode } from "@nodeyard/kube";
import { type Machine, PermanentFailure } from "@nodeyard/provider";
import { type KubeObject, type Labels, type Resource, Secrets, toKey, VirtualMachines } from "@nodeyard/types";
import { createLiveReader } from "../cluster/reader.ts";
import type { VmTemplate } from "../template/build-template.ts";
import { getOwnerLabels, getSecretRef, getVmRef, isOwned } from "../template/ownership.ts";
import { buildVirtualMachine } from "../template/virtual-machine.ts";

/** The Secret comes first, so that the launcher pod never waits for it. */
export async function build(
  client: Client,
  machine: Machine,
  getTemplate: () => VmTemplate,
  { userdata, annotations }: { userdata: string; annotations: Labels },
): Promise<void> {
  // After a restart, the VM may be there already. Then it does not matter what has become of its type or its image.
  const existing = await client.get(VirtualMachines, getVmRef(machine));
  if (existing) return checkOwner(VirtualMachines, existing, machine);
  if (!userdata) throw new PermanentFailure("NoUserData", "The join Secret has no key userdata, which a VM needs.");

  const vm = await buildVirtualMachine(machine, getTemplate(), createLiveReader(client));
  vm.metadata.annotations = { ...vm.metadata.annotations, ...annotations };
  const metadata = { ...getSecretRef(machine), labels: getOwnerLabels(machine) };
  await ensureOwned(client, Secrets, { metadata, stringData: { userdata } }, machine);
  await ensureOwned(client, VirtualMachines, vm, machine);
}

async function ensureOwned<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  object: T,
  machine: Machine,
): Promise<void> {
  const stored = await client.ensure(resource, object).catch((error: unknown) => {
    throw classifyCreateError(error, resource, object.metadata.namespace) ?? error;
  });
  checkOwner(resource, stored, machine);
}

function checkOwner(resource: Resource<KubeObject>, object: KubeObject, machine: Machine): void {
  if (isOwned(object, machine)) return;
  throw new PermanentFailure(
    "NameTaken",
    `${resource.kind} ${toKey(object.metadata)} exists, and is not this claim's.`,
  );
}

/** The API server's or a webhook's definite no to a new object. */
export function classifyCreateError(
  error: unknown,
  { kind, plural }: Resource<KubeObject>,
  namespace = "",
): PermanentFailure | undefined {
  if (hasCode(error, 404) && error.status.details?.name === namespace) {
    return new PermanentFailure(
      "NamespaceNotFound",
      `The namespace ${namespace} does not exist. Create it, or fix clusterRef.`,
    );
  }
  if (!(error instanceof ApiError)) return undefined;
  const { message = "" } = error.status;
  // A webhook chooses its own code, and Harvester's is often 500. One that cannot be reached has other words.
  const isDenied = /^admission webhook "[^"]*" denied the request/.test(message);
  if (!isDenied && ![400, 403, 422].includes(error.code)) return undefined;
  if (/quota/i.test(message))
    return new PermanentFailure("QuotaExceeded", `Raise the quota of ${namespace}: ${message}`);
  if (error.code === 403 && message.includes("cannot create")) {
    return new PermanentFailure("Forbidden", `The credentials may not create ${plural} in ${namespace}. Allow that.`);
  }
  const [, image] = /is not allowed to access image (\S+)/.exec(message) ?? [];
  if (image) {
    const problem = `The credentials may not get the image ${image}. Allow get on virtualmachineimages in its namespace.`;
    return new PermanentFailure("Forbidden", problem);
  }
  return new PermanentFailure("InvalidTemplate", `The ${kind} is refused. Fix its template: ${message}`);
}
