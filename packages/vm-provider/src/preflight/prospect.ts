import { PermanentFailure, type Refusal } from "@nodeyard/provider";
import {
  getGuestSize,
  type KubeVirtInstall,
  KubeVirtInstalls,
  type ResourceList,
  type ResourceQuota,
  ResourceQuotas,
} from "@nodeyard/types";
import type { Blueprint } from "../blueprint/blueprint.ts";
import { instanceOf } from "../blueprint/instancetype.ts";
import type { Survey } from "../site/survey.ts";
import { add, type Amounts } from "./amounts.ts";
import { checkDevices } from "./devices.ts";
import { checkDisks } from "./disks.ts";
import { checkHostState } from "./host-state.ts";
import { ALL_HOSTS, type Host, Hosts } from "./hosts.ts";
import { Inspection } from "./inspection.ts";
import { launcherLabelRules, withDefaults } from "./launcher-selectors.ts";
import { harvesterSizing, kubeVirtSizing, launcherRequests, launcherResources, type Sizing } from "./launcher.ts";
import { narrow } from "./narrowing.ts";
import { checkNetworks } from "./networks.ts";
import { demandOf, type QuotaDemand } from "./quota.ts";

/** All that can be said about a VM of one blueprint, apart from whether there is room for it now. */
export interface Prospect {
  blueprint: Blueprint;
  resources: ResourceList;
  /** Undefined if neither the type nor a dry run tells it. */
  architecture?: string;
  obstacle?: Refusal;
  /** Where it could run. Undefined if that is not known. */
  hosts?: Host[];
  requests: Amounts;
  /** Those of its namespace, and what it takes of them. */
  quotas: ResourceQuota[];
  demand: QuotaDemand;
  warnings: string[];
  notChecked: string[];
}

/** For settings that may not be read: it gives the least that a launcher can ask for. */
const LEAST: Omit<Sizing, "isImposed"> = {
  overcommit: { cpu: Infinity, memory: Infinity },
  overheadRatio: 1,
  configuration: { virtualMachineOptions: { disableSerialConsoleLog: {} } },
};

/** Throws a PermanentFailure if not even the VM's size can be told. */
export async function prospectOf(blueprint: Blueprint, survey: Survey, architecture?: string): Promise<Prospect> {
  const inspection = new Inspection(survey, blueprint);
  const isHarvester = blueprint.platform === "harvester";
  inspection.instance = { architecture, ...(await instanceOf(blueprint, inspection)) };
  const [install, all, quotas] = await Promise.all([
    installOf(inspection),
    inspection.read(Hosts, ALL_HOSTS),
    inspection.read(ResourceQuotas, { namespace: blueprint.namespace }),
  ]);
  const instance = (inspection.instance = await withDefaults(inspection, install, all?.list()));
  const configuration = install && (install.spec.configuration ?? {});
  const sizing = isHarvester
    ? await harvesterSizing(inspection, configuration)
    : configuration && kubeVirtSizing(configuration);
  const needsKvm = !configuration?.developerConfiguration?.useEmulation;

  checkHostState(inspection, needsKvm);
  for (const { key, value, fault } of launcherLabelRules(instance, install)) {
    inspection.rules.push({
      reason: "NoHostMatches",
      faultOf: ({ labels }) => (labels[key] === value ? undefined : fault),
    });
  }
  const ofNetworks = await checkNetworks(inspection);
  const hasDevices = await checkDevices(inspection, configuration);
  await checkDisks(inspection).catch((error: unknown) => {
    // Without its image no VM can even be written, so this is never ignored.
    if (!(error instanceof PermanentFailure)) throw error;
    inspection.obstacle ??= { reason: error.reason, message: error.message };
  });
  const hosts = all && narrow(inspection, all.list(), hasDevices);

  const { cpu, memory = 0 } = getGuestSize(instance.domain);
  const { obstacle, warnings, notChecked, disks } = inspection;
  const requests = add(launcherRequests(instance, sizing, needsKvm), ofNetworks);
  const launcher = launcherResources(instance, sizing ?? { ...LEAST, isImposed: isHarvester });
  return {
    blueprint,
    resources: { ...blueprint.declared, cpu: String(cpu), memory },
    architecture,
    obstacle,
    hosts,
    requests,
    quotas: quotas?.list() ?? [],
    demand: demandOf(instance, { ...launcher, requests: { ...launcher.requests, ...requests } }, disks),
    warnings,
    notChecked: [...notChecked].sort(),
  };
}

/** Undefined if it may not be read. Where there is none, KubeVirt's defaults hold. */
async function installOf(survey: Survey): Promise<KubeVirtInstall | undefined> {
  const installs = await survey.read(KubeVirtInstalls);
  return installs && (installs.list()[0] ?? { metadata: { name: "kubevirt" }, spec: {} });
}
