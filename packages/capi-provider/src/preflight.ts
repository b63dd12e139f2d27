// Finds out what would stop a machine, before one is asked for.
import {
  buildClusterApiOffer,
  buildDeclaredClusterApiOffer,
  type ClusterApiType,
  resolveMachineTemplate,
} from "@nodeyard/auto-nodes/node-types";
import { collectStrings, type Machine, type Offer, PermanentFailure } from "@nodeyard/provider";
import {
  CAPI_VERSION,
  CapiClusters,
  CapiMachines,
  type ClusterApiSpec,
  computeDigest,
  RBAC_RULES,
} from "@nodeyard/types";
import { checkAccess } from "./cluster/access.ts";
import { selectAnyCluster } from "./cluster/choice.ts";
import { discoverVersion } from "./cluster/discovery.ts";
import { explainCreateError } from "./cluster/errors.ts";
import type { ManagementCluster } from "./cluster/management.ts";
import { findTemplateResource } from "./machine/build.ts";
import { buildInfrastructureMachine, buildMachine } from "./machine/objects.ts";

/** Offers are read for every claim, and each check calls webhooks. */
const KEEP_MS = 5000;

export class Preflight {
  private readonly recent = new Map<string, Promise<Offer[]>>();

  listOffers(management: ManagementCluster, spec: ClusterApiSpec): Promise<Offer[]> {
    const key = computeDigest([management.location, spec]);
    const known = this.recent.get(key);
    if (known) return known;
    const offers = checkProvider(management, spec);
    this.recent.set(key, offers);
    const forget = (): boolean => this.recent.delete(key);
    offers.then(() => setTimeout(forget, KEEP_MS).unref(), forget);
    return offers;
  }
}

async function checkProvider(management: ManagementCluster, spec: ClusterApiSpec): Promise<Offer[]> {
  const { client } = management;
  const { namespace } = spec.clusterRef;
  if (!(await discoverVersion(client, CAPI_VERSION, CapiMachines.kind))) {
    throw new PermanentFailure(
      "ClusterAPINotInstalled",
      `The cluster does not serve ${CAPI_VERSION}. Install Cluster API 1.11 or later, or name another cluster in clusterRef.kubeconfigSecretRef.`,
    );
  }
  await checkAccess(
    client,
    namespace,
    RBAC_RULES.clusterApi,
    describeGrant(spec, "the namespace to machineNamespaces"),
  );
  const clusterName = selectAnyCluster(await client.list(CapiClusters, { namespace }), namespace).metadata.name;
  const checkOrRefuse = (type: ClusterApiType): Promise<Offer> =>
    checkType(management, spec, type, clusterName).catch((error: unknown) => {
      if (!(error instanceof PermanentFailure)) throw error;
      // With no hash, so that a mistake in a template does not replace the type's nodes.
      return { ...buildDeclaredClusterApiOffer(type), available: 0, reason: error.reason, message: error.message };
    });
  return Promise.all(spec.nodeTypes.map(checkOrRefuse));
}

function describeGrant({ clusterRef }: ClusterApiSpec, addition: string): string {
  return clusterRef.kubeconfigSecretRef
    ? "Allow that to the kubeconfig's user. See docs/cluster-api.md."
    : `Add ${addition} in its chart's values.`;
}

/** A dry run meets the schemas, webhooks and quotas that a real machine would. */
async function checkType(
  { client }: ManagementCluster,
  spec: ClusterApiSpec,
  type: ClusterApiType,
  clusterName: string,
): Promise<Offer> {
  const offer = buildClusterApiOffer(spec, type);
  const { namespace } = spec.clusterRef;
  const template = resolveMachineTemplate(spec, type);
  const resource = await findTemplateResource(client, template);
  const [group = ""] = resource.apiVersion.split("/");
  const rule = { apiGroups: [group], resources: [resource.plural], verbs: ["get", "create", "delete"] };
  await checkAccess(client, namespace, [rule], describeGrant(spec, "it to infrastructureResources"));

  const name = "nodeyard-dry-run";
  const machine: Machine = {
    claim: {
      metadata: { namespace, name, uid: name },
      spec: { providerRef: name, typeRef: type.name, tenant: name, pool: name, joinSecretRef: { name } },
    },
    location: { namespace, name, clusterName, group, kind: resource.kind },
  };
  const owner = await client
    .create(CapiMachines, buildMachine({ metadata: { name }, spec: {} }, machine), { dryRun: true })
    .catch((error: unknown) => Promise.reject(explainCreateError(error, CapiMachines, [])));
  await client
    .create(resource, buildInfrastructureMachine(machine, template, owner), { dryRun: true })
    .catch((error: unknown) => Promise.reject(explainCreateError(error, resource, collectStrings(template.spec))));
  return offer;
}
