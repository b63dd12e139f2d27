import { PermanentFailure, type Refusal } from "@nodeyard/provider";
import { guestSizeOf, type ResourceList } from "@nodeyard/types";
import type { Blueprint } from "../blueprint/blueprint.ts";
import { instanceOf } from "../blueprint/instancetype.ts";
import type { Survey } from "../site/survey.ts";
import { add, type Amounts } from "./amounts.ts";
import { checkDevices } from "./devices.ts";
import { checkDisks } from "./disks.ts";
import { checkHostState } from "./host-state.ts";
import { ALL_HOSTS, type Host, Hosts } from "./hosts.ts";
import { Inspection } from "./inspection.ts";
import { configurationOf, harvesterSizing, kubeVirtSizing, launcherRequests } from "./launcher.ts";
import { narrow } from "./narrowing.ts";
import { checkNetworks } from "./networks.ts";

/** All that can be said about a VM of one blueprint, apart from whether there is room for it now. */
export interface Prospect {
  blueprint: Blueprint;
  resources: ResourceList;
  obstacle?: Refusal;
  /** Where it could run. Undefined if that is not known. */
  hosts?: Host[];
  requests: Amounts;
  warnings: string[];
  notChecked: string[];
}

/** Throws a PermanentFailure if not even the VM's size can be told. */
export async function prospectOf(blueprint: Blueprint, survey: Survey): Promise<Prospect> {
  const inspection = new Inspection(survey, blueprint);
  const instance = (inspection.instance = await instanceOf(blueprint, inspection));
  const [configuration, all] = await Promise.all([configurationOf(inspection), inspection.read(Hosts, ALL_HOSTS)]);
  const sizing =
    blueprint.platform === "harvester"
      ? await harvesterSizing(inspection)
      : configuration && kubeVirtSizing(configuration);
  const needsKvm = !configuration?.developerConfiguration?.useEmulation;

  checkHostState(inspection, needsKvm);
  const ofNetworks = await checkNetworks(inspection);
  const hasDevices = await checkDevices(inspection, configuration);
  await checkDisks(inspection).catch((error: unknown) => {
    // Without its image no VM can even be written, so this is never ignored.
    if (!(error instanceof PermanentFailure)) throw error;
    inspection.obstacle ??= { reason: error.reason, message: error.message };
  });
  const hosts = all && narrow(inspection, all.list(), hasDevices);

  const { cpu, memory = 0 } = guestSizeOf(instance.domain);
  const { obstacle, warnings, notChecked } = inspection;
  return {
    blueprint,
    resources: { ...blueprint.declared, cpu: String(cpu), memory },
    obstacle,
    hosts,
    requests: add(launcherRequests(instance, sizing, needsKvm), ofNetworks),
    warnings,
    notChecked: [...notChecked].sort(),
  };
}
