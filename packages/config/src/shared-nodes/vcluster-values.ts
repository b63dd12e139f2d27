// The vCluster values that say which nodes a tenant sees: the legacy ones up to v0.19, and the current ones.
import { field, type Selector, type Toleration } from "@nodeyard/types";
import * as z from "zod";
import { getValueAt } from "../common/vcluster-keys.ts";
import { findClosest } from "../suggestion.ts";
import { parseSyncerFlags, SYNC_BACK_MESSAGE, type SyncerFlags } from "./syncer-flags.ts";

export const MODES = ["fake", "used", "all", "selector", "selector-and-used"] as const;
export type Mode = (typeof MODES)[number];

const refusedSyncBack = z
  .boolean()
  .refine((isOn) => !isOn, SYNC_BACK_MESSAGE)
  .optional();

const legacyNodes = z.strictObject({
  enabled: z.boolean().optional(),
  syncAllNodes: z.boolean().optional(),
  nodeSelector: field.selector.optional(),
  syncNodeChanges: refusedSyncBack,
  enableScheduler: z.unknown().optional(),
  fakeKubeletIPs: z.unknown().optional(),
});

const currentNodes = z.strictObject({
  enabled: z.boolean().optional(),
  selector: z.strictObject({ all: z.boolean().optional(), labels: field.selector.optional() }).optional(),
  clearImageStatus: z.boolean().optional(),
  syncBackChanges: refusedSyncBack,
  patches: z
    .array(z.unknown())
    .refine((patches) => patches.length === 0, "is not supported. Use copy.labels and copy.annotations.")
    .optional(),
});

const extraArgs = z.array(z.string()).transform(field.toTransform(parseSyncerFlags));

/** Keys of a `nodes` section. Anywhere else, they have lost their indentation. */
const NODE_KEYS = Object.keys({ ...legacyNodes.shape, ...currentNodes.shape });

/**
 * A section of which nodeyard reads only some keys. Unknown keys are vCluster's, except a misspelled or misplaced one of
 * those: ignoring that would silently select fake mode.
 */
function looseSection<Shape extends z.ZodRawShape>(
  shape: Shape,
  misplacedKeys = NODE_KEYS,
): z.ZodObject<Shape, z.core.$loose> {
  const own = Object.keys(shape);
  return z.looseObject(shape).check(({ value, issues }) => {
    const keys = Object.keys(value).filter(
      (key) => !own.includes(key) && (misplacedKeys.includes(key) || findClosest(key, own, 1)),
    );
    if (keys.length > 0) issues.push({ code: "unrecognized_keys", keys, input: value });
  });
}

const pods = looseSection({ enforceTolerations: z.array(field.toleration).optional() }, []);

export const vclusterShape = {
  sync: looseSection({
    nodes: legacyNodes.optional(),
    fromHost: looseSection({ nodes: currentNodes.optional() }).optional(),
    toHost: looseSection({ pods: pods.optional() }, ["nodes", "enforceTolerations"]).optional(),
  }).optional(),
  syncer: looseSection({ extraArgs: extraArgs.optional() }, []).optional(),
};

export interface VClusterOptions {
  /** Undefined when the values do not say whether nodes are real. */
  mode?: Mode;
  /** One for each generation of values that has one. */
  selectors: Selector[];
  enforcesSelector: boolean;
  tolerations: Toleration[];
  showsImages?: boolean;
}

export type VClusterValues = z.infer<z.ZodObject<typeof vclusterShape>>;

/** A scheduler in the tenant must see a node before any pod uses it, so vCluster shows all that no selector excludes. */
const SCHEDULER_KEYS = [
  "controlPlane.advanced.virtualScheduler.enabled",
  "controlPlane.distro.k8s.scheduler.enabled",
  "sync.toHost.pods.hybridScheduling.enabled",
];

/** vCluster's chart turns the legacy keys into flags, and puts extraArgs after them. */
function mergeSyncerFlags({ sync, syncer }: VClusterValues): SyncerFlags {
  const legacy = sync?.nodes ?? {};
  const flags = syncer?.extraArgs ?? { tolerations: [] };
  const { hasRealNodes = legacy.enabled, syncsAllNodes = legacy.syncAllNodes, selector = legacy.nodeSelector } = flags;
  return { ...flags, hasRealNodes, syncsAllNodes, selector };
}

/** `ownSelector` is nodeyard's `nodeSelector`, which can be used instead of vCluster's. */
export function readVClusterOptions(values: VClusterValues, ownSelector: Selector | undefined): VClusterOptions {
  const { fromHost, toHost } = values.sync ?? {};
  const nodes = fromHost?.nodes ?? {};
  const { hasRealNodes, syncsAllNodes, selector, enforcesSelector = true, tolerations } = mergeSyncerFlags(values);
  const selectors = [nodes.selector?.labels, selector].filter((written): written is Selector => !!written?.length);
  const hasSelector = selectors.length > 0 || !!ownSelector?.length;
  const hasScheduler = SCHEDULER_KEYS.some((path) => getValueAt(values, path) === true);
  return {
    mode: chooseMode(nodes.enabled ?? hasRealNodes, {
      showsAll: !!nodes.selector?.all || !!syncsAllNodes || (hasScheduler && !hasSelector),
      isEnforced: enforcesSelector,
      hasSelector,
    }),
    selectors,
    enforcesSelector,
    tolerations: [...(toHost?.pods?.enforceTolerations ?? []), ...tolerations],
    showsImages: nodes.clearImageStatus === undefined ? undefined : !nodes.clearImageStatus,
  };
}

function chooseMode(
  isReal: boolean | undefined,
  options: { showsAll: boolean; hasSelector: boolean; isEnforced: boolean },
): Mode | undefined {
  if (!isReal) return isReal === false ? "fake" : undefined;
  if (options.showsAll) return "all";
  if (!options.hasSelector) return "used";
  return options.isEnforced ? "selector" : "selector-and-used";
}
