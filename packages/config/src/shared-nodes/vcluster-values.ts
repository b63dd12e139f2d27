// vCluster's own ways of saying which nodes a tenant sees: up to v0.19, and since.
import { field, type Selector, type Toleration } from "@nodeyard/types";
import * as z from "zod";
import { getValueAt } from "../common/vcluster-keys.ts";
import { findClosest } from "../suggestion.ts";
import { NEVER_ON_HOST, parseSyncerFlags, type SyncerFlags } from "./syncer-flags.ts";

export const MODES = ["fake", "used", "all", "selector", "selector-and-used"] as const;
export type Mode = (typeof MODES)[number];

const neverOnHost = z
  .boolean()
  .refine((isOn) => !isOn, NEVER_ON_HOST)
  .optional();

const older = z.strictObject({
  enabled: z.boolean().optional(),
  syncAllNodes: z.boolean().optional(),
  nodeSelector: field.selector.optional(),
  syncNodeChanges: neverOnHost,
  enableScheduler: z.unknown().optional(),
  fakeKubeletIPs: z.unknown().optional(),
});

const current = z.strictObject({
  enabled: z.boolean().optional(),
  selector: z.strictObject({ all: z.boolean().optional(), labels: field.selector.optional() }).optional(),
  clearImageStatus: z.boolean().optional(),
  syncBackChanges: neverOnHost,
  patches: z
    .array(z.unknown())
    .refine((patches) => patches.length === 0, "is not supported. Use copy.labels and copy.annotations.")
    .optional(),
});

const extraArgs = z.array(z.string()).transform(field.toTransform(parseSyncerFlags));

/** Keys of a `nodes` section. Anywhere else, they have lost their indentation. */
const NODE_KEYS = Object.keys({ ...older.shape, ...current.shape });

/** A section that is mostly vCluster's business. A slip in a key of ours must not pass as one of vCluster's, and mean fake mode. */
function sharedSection<Shape extends z.ZodRawShape>(
  shape: Shape,
  strays = NODE_KEYS,
): z.ZodObject<Shape, z.core.$loose> {
  const own = Object.keys(shape);
  return z.looseObject(shape).check(({ value, issues }) => {
    const keys = Object.keys(value).filter(
      (key) => !own.includes(key) && (strays.includes(key) || findClosest(key, own, 1)),
    );
    if (keys.length > 0) issues.push({ code: "unrecognized_keys", keys, input: value });
  });
}

const pods = sharedSection({ enforceTolerations: z.array(field.toleration).optional() }, []);

export const vclusterShape = {
  sync: sharedSection({
    nodes: older.optional(),
    fromHost: sharedSection({ nodes: current.optional() }).optional(),
    toHost: sharedSection({ pods: pods.optional() }, ["nodes", "enforceTolerations"]).optional(),
  }).optional(),
  syncer: sharedSection({ extraArgs: extraArgs.optional() }, []).optional(),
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
const SCHEDULERS = [
  "controlPlane.advanced.virtualScheduler.enabled",
  "controlPlane.distro.k8s.scheduler.enabled",
  "sync.toHost.pods.hybridScheduling.enabled",
];

/** vCluster's chart turns the older keys into flags, and puts extraArgs after them. */
function flagsOf({ sync, syncer }: VClusterValues): SyncerFlags {
  const old = sync?.nodes ?? {};
  const flags = syncer?.extraArgs ?? { tolerations: [] };
  const { hasRealNodes = old.enabled, syncsAllNodes = old.syncAllNodes, selector = old.nodeSelector } = flags;
  return { ...flags, hasRealNodes, syncsAllNodes, selector };
}

/** `ownSelector` is nodeyard's `nodeSelector`, which may stand in for vCluster's. */
export function readVClusterOptions(values: VClusterValues, ownSelector: Selector | undefined): VClusterOptions {
  const { fromHost, toHost } = values.sync ?? {};
  const now = fromHost?.nodes ?? {};
  const { hasRealNodes, syncsAllNodes, selector, enforcesSelector = true, tolerations } = flagsOf(values);
  const selectors = [now.selector?.labels, selector].filter((written): written is Selector => !!written?.length);
  const hasSelector = selectors.length > 0 || !!ownSelector?.length;
  const hasScheduler = SCHEDULERS.some((path) => getValueAt(values, path) === true);
  return {
    mode: modeOf(now.enabled ?? hasRealNodes, {
      showsAll: !!now.selector?.all || !!syncsAllNodes || (hasScheduler && !hasSelector),
      isEnforced: enforcesSelector,
      hasSelector,
    }),
    selectors,
    enforcesSelector,
    tolerations: [...(toHost?.pods?.enforceTolerations ?? []), ...tolerations],
    showsImages: now.clearImageStatus === undefined ? undefined : !now.clearImageStatus,
  };
}

function modeOf(
  isReal: boolean | undefined,
  asked: { showsAll: boolean; hasSelector: boolean; isEnforced: boolean },
): Mode | undefined {
  if (!isReal) return isReal === false ? "fake" : undefined;
  if (asked.showsAll) return "all";
  if (!asked.hasSelector) return "used";
  return asked.isEnforced ? "selector" : "selector-and-used";
}
