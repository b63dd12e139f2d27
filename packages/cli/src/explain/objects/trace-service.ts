// Reads what there is to know about a Service. service.ts decides.
import {
  EndpointSlices,
  formatSelector,
  getBalancerOwnerKey,
  isDeleting,
  isFinished,
  KUBERNETES_SERVICE,
  Leases,
  type ObjectRef,
  parseOwnerLease,
  Pods,
  type Service,
  Services,
  toSelector,
  VClusterAnnotation,
  VClusterLabel,
} from "@nodeyard/types";
import { ignoreForbidden } from "../../hosted/find.ts";
import { isStale } from "../../outages.ts";
import { type Explanation, prependSteps } from "../diagnosis.ts";
import { MissingObjectError } from "../missing.ts";
import { listEvents } from "../events.ts";
import { type Clusters, tracePod } from "../trace.ts";
import { type BalancerController, buildServiceStep, diagnoseEndpoints, diagnosePending, isPending } from "./service.ts";

export async function traceService(clusters: Clusters, ref: ObjectRef): Promise<Explanation> {
  const service = await clusters.tenant.get(Services, ref);
  if (!service) throw new MissingObjectError("Service", ref);
  const trace = isPending(service) ? tracePending : traceEndpoints;
  return prependSteps([buildServiceStep(service)], await trace(clusters, service));
}

async function tracePending(clusters: Clusters, service: Service): Promise<Explanation> {
  const { host, tenant } = clusters;
  const [events, controller] = await Promise.all([listEvents(tenant, service), findController(clusters, service)]);
  const copy = controller.owner ? undefined : await findHostCopy(clusters, service);
  if (!copy) return { steps: [], ...diagnosePending(service, events, controller) };
  const step = { ...buildServiceStep(copy), kind: "host Service" };
  if (isPending(copy)) return prependSteps([step], await tracePending({ host, tenant: host }, copy));
  const cause = "Its copy on the host has an address, and vCluster has not copied that back.";
  return { steps: [step], reason: "NotSynced", cause, fix: "Check that vCluster runs, and see its log." };
}

async function findController({ host, tenant }: Clusters, { spec }: Service): Promise<BalancerController> {
  const owners = (await tenant.get(Services, KUBERNETES_SERVICE))?.metadata.annotations;
  const owner = owners?.[getBalancerOwnerKey(spec?.loadBalancerClass)];
  const ref = parseOwnerLease(owner ?? "");
  if (!ref) return { owner };
  const [client, scope] = [ref.isOnHost ? host : tenant, { namespace: ref.namespace }];
  const leases = await client.list(Leases, scope).catch(ignoreForbidden);
  // The proxies have Leases there too.
  const own = leases?.filter(
    ({ metadata: { name } }) => name === ref.name || (!ref.name && name.startsWith("cloud-controller-")),
  );
  if (!own?.length) return { owner };
  const nowMs = (await client.fetchServerTime(Leases, scope)) ?? Date.now();
  return { owner, isLeading: own.some(({ spec: lease }) => lease?.holderIdentity && !isStale(lease.renewTime, nowMs)) };
}

/** vCluster leaves a tenant's load balancers to the host. */
async function findHostCopy({ host, tenant, isHosted }: Clusters, { metadata }: Service): Promise<Service | undefined> {
  if (host === tenant || isHosted) return undefined;
  const copies = await host.list(Services, { labelSelector: VClusterLabel.managedBy }).catch(ignoreForbidden);
  return copies?.find((copy) => copy.metadata.annotations?.[VClusterAnnotation.objectUid] === metadata.uid);
}

async function traceEndpoints(clusters: Clusters, service: Service): Promise<Explanation> {
  const { tenant } = clusters;
  const { namespace, name } = service.metadata;
  const selector = service.spec?.selector;
  const [slices, selected] = await Promise.all([
    tenant.list(EndpointSlices, { namespace, labelSelector: `kubernetes.io/service-name=${name}` }),
    selector ? tenant.list(Pods, { namespace, labelSelector: formatSelector(toSelector(selector)) }) : [],
  ]);
  const pods = selected.filter((pod) => !isFinished(pod) && !isDeleting(pod));
  const diagnosis = diagnoseEndpoints(service, slices, pods);
  return diagnosis
    ? { steps: [], ...diagnosis }
    : tracePod(clusters, { namespace, name: pods[0]?.metadata.name ?? "" });
}
