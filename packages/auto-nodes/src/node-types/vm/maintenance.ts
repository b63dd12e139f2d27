import type { Labels } from "@nodeyard/types";
import { InvalidTemplateError } from "./options.ts";
import type { VmManifest } from "./vm-template.ts";

const MAINTENANCE_LABEL = "harvesterhci.io/maintain-mode-strategy";

export function isShutDownForMaintenance(labels: Labels | undefined): boolean {
  return String(labels?.[MAINTENANCE_LABEL]).startsWith("Shutdown");
}

export function checkMaintenanceStrategy({ metadata, spec }: VmManifest): void {
  if (![metadata?.labels, spec.template.metadata?.labels].some(isShutDownForMaintenance)) return;
  throw new InvalidTemplateError(
    `The template's label ${MAINTENANCE_LABEL} makes Harvester shut the VM down without draining its node. Remove it. For a VM that must not migrate, set evictionStrategy: External.`,
  );
}
