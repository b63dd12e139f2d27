// Whether a machine would drift. The rules are the shim's, and this adds what the host leaves open.
import {
  computeTemplateDigests,
  type DriftTarget,
  findMachineDrift,
  findMachineType,
  getAnnotation,
  listDriftingChanges,
  type PoolInstanceTypes,
} from "@nodeyard/auto-nodes/pools";
import { ClaimAnnotation, type MachineClaim, type NodePool } from "@nodeyard/types";
import type { TypeDoubt, TypePrediction } from "./providers.ts";

export type Doubt = TypeDoubt | "EarlierSettings" | "ServiceAddress";

export type Drift =
  | { action: "keep" }
  /** `keys` are those of the pool that have changed. */
  | { action: "replace"; reason: string; keys?: string[] }
  | { action: "may-replace"; reason: Doubt }
  | { action: "unknown"; reason: "NotRecorded" | "NotCurrent" };

export interface DriftInputs {
  /** Absent if the shim has not recorded it. */
  currentNodePool?: NodePool;
  nodePool: NodePool;
  /** Absent if the pool would have no types, which is never drift. */
  poolTypes?: PoolInstanceTypes;
  predictions: Map<string, TypePrediction>;
  target: DriftTarget;
  mayGetEndpoint?: boolean;
  /** Where kubelet.config is hidden: the pool's present types, with shapes that leave it out as those of `poolTypes` do. */
  comparableTypes?: PoolInstanceTypes;
}

const KEEP = { action: "keep" } as const;
const MAY_STAY = { action: "may-replace", reason: "EarlierSettings" } as const;
/** Those that Karpenter or the shim finds only once a machine's shape has matched. */
const AFTER_SHAPE = ["", "PropertiesChanged", "KubernetesVersionChanged", "EndpointChanged"];

/** In Karpenter's order: the NodePool first. A certain reason wins over one that is not. */
export function predictDrift(claim: MachineClaim, inputs: DriftInputs): Drift {
  const found = [predictNodePoolDrift(claim, inputs), predictMachineDrift(claim, inputs)];
  return found.find(({ action }) => action === "replace") ?? found.find(({ action }) => action !== "keep") ?? KEEP;
}

function predictNodePoolDrift(claim: MachineClaim, { currentNodePool: current, nodePool }: DriftInputs): Drift {
  const marked = getAnnotation(claim, "drift");
  const drifted = { action: "replace", reason: "NodePoolDrifted" } as const;
  if (getAnnotation(claim, "ownNodePool"))
    return marked === drifted.reason || marked === "RequirementsDrifted" ? { ...drifted, reason: marked } : KEEP;
  if (current && marked !== drifted.reason) {
    const keys = listDriftingChanges(current, nodePool);
    return keys.length > 0 ? { ...drifted, keys } : KEEP;
  }
  const [launched, wanted] = [getAnnotation(claim, "nodePoolTemplate"), computeTemplateDigests(nodePool)];
  const present = current && computeTemplateDigests(current);
  if (present === wanted) return drifted;
  if (!launched) return current ? MAY_STAY : { action: "unknown", reason: "NotRecorded" };
  const [running, starting] = wanted.split(".");
  if (!launched.startsWith(`${running}.`)) return drifted;
  // The shim gives a running node each new hash of start-up taints, so its hash may not be that of its launch.
  const isRestored = launched === wanted && (present?.endsWith(`.${starting}`) ?? true);
  return isRestored || marked !== drifted.reason ? KEEP : MAY_STAY;
}

function predictMachineDrift(claim: MachineClaim, inputs: DriftInputs): Drift {
  const { poolTypes, predictions, target, mayGetEndpoint } = inputs;
  if (!poolTypes) return KEEP;
  const { doubt, differsFrom } = predictions.get(claim.spec.typeRef) ?? {};
  // The size of another instancetype is not known.
  const shape = doubt === "Instancetype" ? "" : getComparableShape(claim, inputs);
  const annotations = { ...claim.metadata.annotations, [ClaimAnnotation.shape]: shape ?? "" };
  const actual = getAnnotation(claim, "kubeletVersion") ?? getAnnotation(claim, "version");
  const reason = findMachineDrift(
    { ...claim, metadata: { ...claim.metadata, annotations } },
    poolTypes,
    target,
    actual,
  );

  if (reason === "TemplateChanged" && differsFrom && differsFrom !== getAnnotation(claim, "templateHash"))
    return MAY_STAY;
  if (reason) return { action: "replace", reason };
  if (doubt) return { action: "may-replace", reason: doubt };
  if (shape === undefined) return predictWithoutShape(claim, poolTypes, inputs);
  return mayGetEndpoint && getAnnotation(claim, "endpoint")
    ? { action: "may-replace", reason: "ServiceAddress" }
    : KEEP;
}

/** Where kubelet.config is hidden, a machine's shape is known only if it is its type's present one. */
function getComparableShape(claim: MachineClaim, { comparableTypes }: DriftInputs): string | undefined {
  if (!comparableTypes) return getAnnotation(claim, "shape") ?? "";
  const isPresent = AFTER_SHAPE.includes(getAnnotation(claim, "drift") ?? "");
  return isPresent ? findMachineType(comparableTypes, claim)?.shape : undefined;
}

function predictWithoutShape(
  claim: MachineClaim,
  poolTypes: PoolInstanceTypes,
  { comparableTypes }: DriftInputs,
): Drift {
  const [present, wanted] = [comparableTypes, poolTypes].map((types) => types && findMachineType(types, claim)?.shape);
  const staysDrifted = getAnnotation(claim, "drift") === "TypeChanged" && present === wanted;
  return staysDrifted ? { action: "replace", reason: "TypeChanged" } : MAY_STAY;
}
