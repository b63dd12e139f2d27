import { getGuestResources, type VmTemplate } from "@nodeyard/auto-nodes/node-types";
import { PermanentFailure, type Refusal } from "@nodeyard/provider";
import {
  type KubeVirtInstall,
  KubeVirtInstalls,
  type ResourceList,
  type ResourceQuota,
  ResourceQuotas,
} from "@nodeyard/types";
import type { ClusterReader } from "../cluster/reader.ts";
import { expandInstancetype } from "../template/instancetype.ts";
import { add, type Amounts } from "./amounts.ts";
import { CheckContext } from "./check-context.ts";
import { checkDevices } from "./devices.ts";
import { checkDisks } from "./disks.ts";
import { findFeasibleHosts } from "./feasible-hosts.ts";
import { checkHostState } from "./host-state.ts";
import { ALL_HOSTS, type Host, Hosts } from "./hosts.ts";
import { applyKubeVirtDefaults, getLauncherLabelRequirements } from "./launcher-selectors.ts";
import {
  computeLauncherRequests,
  computeLauncherResources,
  getKubeVirtSizing,
  readHarvesterSizing,
  type Sizing,
} from "./launcher.ts";
import { checkNetworks } from "./networks.ts";
import { computeQuotaDemand, type QuotaDemand } from "./quota.ts";

/** Whether and where a template's VM can run, leaving aside how much capacity is free now. */
export interface Feasibility {
  vmTemplate: VmTemplate;
  resources: ResourceList;
  /** Undefined if neither the type nor a dry run gives it. */
  architecture?: string;
  failure?: Refusal;
  /** Undefined if nodes are forbidden to list, or if an ignored reason rules out every host. */
  feasibleHosts?: Host[];
  requests: Amounts;
  /** The quotas of its namespace, and what one VM uses of them. */
  quotas: ResourceQuota[];
  demand: QuotaDemand;
  warnings: string[];
  notChecked: string[];
}

/** Used when the cluster's settings are forbidden to read: it gives the least that a launcher can request. */
const MINIMUM_SIZING: Omit<Sizing, "overridesRequests"> = {
  overcommit: { cpu: Infinity, memory: Infinity },
  overheadRatio: 1,
  configuration: { virtualMachineOptions: { disableSerialConsoleLog: {} } },
};

/** Runs every check. Throws a PermanentFailure if not even the VM's size is known. */
export async function checkFeasibility(
  vmTemplate: VmTemplate,
  reader: ClusterReader,
  architecture?: string,
): Promise<Feasibility> {
  const context = new CheckContext(reader, vmTemplate);
  const isHarvester = vmTemplate.platform === "harvester";
  context.instance = { architecture, ...(await expandInstancetype(vmTemplate, context)) };
  const [install, hosts, quotas] = await Promise.all([
    readKubeVirtInstall(context),
    context.read(Hosts, ALL_HOSTS),
    context.read(ResourceQuotas, { namespace: vmTemplate.namespace }),
  ]);
  const instance = (context.instance = await applyKubeVirtDefaults(context, install, hosts?.list()));
  const configuration = install && (install.spec.configuration ?? {});
  const sizing = isHarvester
    ? await readHarvesterSizing(context, configuration)
    : configuration && getKubeVirtSizing(configuration);
  const needsKvm = !configuration?.developerConfiguration?.useEmulation;

  checkHostState(context, needsKvm);
  for (const { key, value, problem } of getLauncherLabelRequirements(instance, install)) {
    context.hostFilters.push({
      reason: "NoHostMatches",
      findProblem: ({ labels }) => (labels[key] === value ? undefined : problem),
    });
  }
  const networkRequests = await checkNetworks(context);
  const hasDevices = await checkDevices(context, configuration);
  await checkDisks(context).catch((error: unknown) => {
    // No VM can be created without its image, so this is never ignored.
    if (!(error instanceof PermanentFailure)) throw error;
    context.failure ??= { reason: error.reason, message: error.message };
  });
  const feasibleHosts = hosts && findFeasibleHosts(context, hosts.list(), hasDevices);

  const { failure, warnings, notChecked, disks } = context;
  const requests = add(computeLauncherRequests(instance, sizing, needsKvm), networkRequests);
  const launcher = computeLauncherResources(instance, sizing ?? { ...MINIMUM_SIZING, overridesRequests: isHarvester });
  return {
    vmTemplate,
    resources: getGuestResources(vmTemplate, instance.domain),
    architecture,
    failure,
    feasibleHosts,
    requests,
    quotas: quotas?.list() ?? [],
    demand: computeQuotaDemand(instance, { ...launcher, requests: { ...launcher.requests, ...requests } }, disks),
    warnings,
    notChecked: [...notChecked].sort(),
  };
}

/** Undefined if it is forbidden to read. If there is none, KubeVirt's defaults apply. */
async function readKubeVirtInstall(reader: ClusterReader): Promise<KubeVirtInstall | undefined> {
  const installs = await reader.read(KubeVirtInstalls);
  return installs && (installs.list()[0] ?? { metadata: { name: "kubevirt" }, spec: {} });
}
