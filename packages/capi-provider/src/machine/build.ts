import { getMachineKind } from "@nodeyard/auto-nodes/node-types";
import { type Client, isConflict } from "@nodeyard/kube";
import { collectStrings, isOwned, listJoinSecrets, type Machine, PermanentFailure } from "@nodeyard/provider";
import {
  CapiClusters,
  type CapiMachine,
  CapiMachines,
  type InfrastructureMachine,
  isDeleting,
  type JoinData,
  type KubeObject,
  type MachineTemplate,
  type Resource,
  Secrets,
  toKey,
} from "@nodeyard/types";
import { discoverVersion } from "../cluster/discovery.ts";
import { explainCreateError } from "../cluster/errors.ts";
import type { ManagementCluster } from "../cluster/management.ts";
import { findObjects } from "./find.ts";
import { buildBootstrapSecret, buildInfrastructureMachine } from "./objects.ts";

interface Inputs {
  capiMachine: CapiMachine;
  getTemplate(): MachineTemplate;
  join: JoinData;
}

/** The Machine comes first, as it owns the others. The infrastructure machine comes last, as it starts the work. */
export async function build(management: ManagementCluster, machine: Machine, inputs: Inputs): Promise<void> {
  const { client } = management;
  const { join } = inputs;
  // After a restart the machine may exist already. Later changes to its type then do not matter.
  const { capiMachine, infrastructure } = await findObjects(management, machine);
  if (infrastructure) return;
  if (capiMachine && (isDeleting(capiMachine) || capiMachine.spec.providerID))
    throw new PermanentFailure("Deleted", `Someone has deleted the machine ${toKey(capiMachine.metadata)}.`);
  if (!join.userdata)
    throw new PermanentFailure("NoUserData", "The join Secret has no key userdata, which a Machine needs.");
  const template = inputs.getTemplate();
  checkKind(machine, template);
  const resource = await findTemplateResource(client, template);
  await checkClusterExists(client, machine);

  const owner = capiMachine ?? (await ensureOwned(client, CapiMachines, inputs.capiMachine, { machine, secrets: [] }));
  await client.create(Secrets, buildBootstrapSecret(machine, join.userdata, owner)).catch((error: unknown) => {
    if (!isConflict(error)) throw explainCreateError(error, Secrets, [join.userdata, ...listJoinSecrets(join, [])]);
  });
  const secrets = collectStrings(template.spec);
  await ensureOwned(client, resource, buildInfrastructureMachine(machine, template, owner), { machine, secrets });
}

export async function findTemplateResource(
  client: Client,
  template: MachineTemplate,
): Promise<Resource<InfrastructureMachine>> {
  const { kind } = getMachineKind(template);
  const resource = await discoverVersion(client, template.apiVersion, kind);
  if (resource) return resource;
  throw new PermanentFailure(
    "InfrastructureNotInstalled",
    `The cluster serves no ${kind} in ${template.apiVersion}. Install its infrastructure provider, or fix the template's apiVersion and kind.`,
  );
}

/** `destroy` looks only for the kind in the location. */
function checkKind({ location }: Machine, template: MachineTemplate): void {
  const { group, kind } = getMachineKind(template);
  if (group === location.group && kind === location.kind) return;
  throw new PermanentFailure("TemplateChanged", `The template's kind became ${kind} after the claim was admitted.`);
}

async function checkClusterExists(client: Client, { location }: Machine): Promise<void> {
  const ref = { namespace: location.namespace, name: location.clusterName ?? "" };
  const cluster = await client.get(CapiClusters, ref);
  if (cluster && !isDeleting(cluster)) return;
  throw new PermanentFailure("ClusterNotFound", `The Cluster ${toKey(ref)} was deleted after the claim was admitted.`);
}

async function ensureOwned<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  object: T,
  { machine, secrets }: { machine: Machine; secrets: string[] },
): Promise<T> {
  const stored = await client
    .ensure(resource, object)
    .catch((error: unknown) => Promise.reject(explainCreateError(error, resource, secrets)));
  if (isOwned(stored, machine)) return stored;
  throw new PermanentFailure("NameTaken", `The ${resource.kind} ${toKey(object.metadata)} is not this claim's.`);
}
