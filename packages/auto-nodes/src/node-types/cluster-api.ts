// What a Cluster API node type's template is, and what its template hash covers.
import { formatPath, toProblems } from "@nodeyard/config";
import {
  type CapacityType,
  type ClusterApiSpec,
  computeDigest,
  isSpot,
  type MachineTemplate,
  machineTemplateSchema,
} from "@nodeyard/types";
import { applyMergePatch } from "./merge-patch.ts";
import { PermanentFailure } from "./permanent-failure.ts";
import { buildDeclaredOffer, getCapacityType, type Offer } from "./published-type.ts";
import { checkDeclaredSize } from "./tofu.ts";

export type ClusterApiType = ClusterApiSpec["nodeTypes"][number];

/** It comes from the NodeProvider alone: nothing of a claim is written into it. */
export function resolveMachineTemplate(spec: ClusterApiSpec, type: ClusterApiType): MachineTemplate {
  const reject = (problem: string): PermanentFailure =>
    new PermanentFailure("InvalidTemplate", `Node type ${type.name} ${problem}`);
  const base = type.infrastructureMachineTemplate ?? spec.infrastructureMachineTemplate;
  if (!base) throw reject("has no infrastructureMachineTemplate. Add one to it, or to spec.clusterAPI.");
  const merged = applyMergePatch(base, type.mergeInfrastructureMachineTemplate ?? {});
  const parsed = machineTemplateSchema.safeParse(merged);
  if (!parsed.success) {
    const [problem] = toProblems(machineTemplateSchema, parsed.error.issues);
    throw reject(`has an invalid template. ${formatPath(problem?.path ?? [])}: ${problem?.message}`);
  }
  if (parsed.data.spec.template.spec.providerID)
    throw reject("sets providerID in its template, so all its machines would have one ID. Remove it.");
  return parsed.data;
}

/** The group and kind of the machines that are cloned from a template. */
export function getMachineKind({ apiVersion, kind }: MachineTemplate): { group: string; kind: string } {
  return { group: apiVersion.split("/")[0] ?? "", kind: kind.replace(/Template$/, "") };
}

/** A template's name and API version are not in the hash: the same spec under another one builds the same machine. */
function computeHash(template: MachineTemplate): string {
  return computeDigest([getMachineKind(template), template.spec.template]);
}

/** Always set, so that no property of a pool makes the type spot: only its template can ask the cloud for that. */
export function buildDeclaredClusterApiOffer(type: ClusterApiType): Offer & { capacityType: CapacityType } {
  return { ...buildDeclaredOffer(type), capacityType: getCapacityType(type) };
}

export function buildClusterApiOffer(spec: ClusterApiSpec, type: ClusterApiType): Offer {
  checkDeclaredSize(type);
  const template = resolveMachineTemplate(spec, type);
  const offer = { ...buildDeclaredClusterApiOffer(type), templateHash: computeHash(template) };
  const mismatch = findCapacityMismatch(spec, template, offer);
  if (mismatch) throw new PermanentFailure("InvalidTemplate", `Node type ${type.name} ${mismatch}`);
  return offer;
}

/** By kind, the fields that ask for spot: each with its value, or `undefined` for any. */
const SPOT_FIELDS = new Map<string, Record<string, unknown>>([
  ["AWSMachineTemplate", { spotMarketOptions: undefined, marketType: "Spot" }],
  ["AzureMachineTemplate", { spotVMOptions: undefined }],
  ["GCPMachineTemplate", { provisioningModel: "Spot", preemptible: true }],
]);

function findCapacityMismatch(
  spec: ClusterApiSpec,
  template: MachineTemplate,
  offer: Offer & { templateHash: string },
): string | undefined {
  const fields = Object.entries(SPOT_FIELDS.get(template.kind) ?? {});
  const given = template.spec.template.spec;
  const [asking] = fields.find(([key, value]) => (value === undefined ? given[key] : given[key] === value)) ?? [];
  if (!isSpot(offer))
    return asking && `is on-demand, but its template's ${asking} asks for spot. Add capacityType: spot.`;
  if (asking) return undefined;
  if (fields[0]) return `is spot, but its template does not ask for that. Set ${fields[0][0]} there.`;
  const twin = findOnDemandType(spec, offer.templateHash);
  return twin && `is spot, but has the template of the on-demand type ${twin.name}. Add what asks your cloud for spot.`;
}

function findOnDemandType(spec: ClusterApiSpec, templateHash: string): ClusterApiType | undefined {
  return spec.nodeTypes.find((other) => {
    try {
      return getCapacityType(other) !== "spot" && computeHash(resolveMachineTemplate(spec, other)) === templateHash;
    } catch (error) {
      // That type's own offer reports it.
      if (error instanceof PermanentFailure) return false;
      throw error;
    }
  });
}
