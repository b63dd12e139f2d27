import { checkLabelKey, checkLabelValue } from "./names.ts";
import type { Taint, Toleration } from "./objects.ts";

export const TAINT_EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"] as const;

/** Reads vCluster's short form: `*`, `key`, `key=value`, `key:Effect` or `key=value:Effect`, or half of `key:Effect`. */
export function parseToleration(text: string): Toleration {
  if (text === "*") return { operator: "Exists" };
  // Users copy from our messages, which write `:Effect` as `*:Effect`, and `key:` as `key=*`.
  const short = text.replace(/^\*(?=:.)/, "").replace(/=\*$/, ":");
  const [, key, value, effect] = /^([^=:]+|(?=:.))(?:=([^=:]*))?(?::([^=:]*))?$/.exec(short) ?? [];
  if (key === undefined) {
    throw new Error(`"${text}" is not a toleration. Write key=value:Effect, key:Effect, key=value, key or *.`);
  }
  if (effect && !TAINT_EFFECTS.some((known) => known === effect)) {
    throw new Error(`"${effect}" is not a taint effect. Use one of ${TAINT_EFFECTS.join(", ")}.`);
  }
  return {
    ...(key ? { key: checkLabelKey(key) } : {}),
    operator: value === undefined && effect !== undefined ? "Exists" : "Equal",
    ...(value ? { value: checkLabelValue(value) } : {}),
    ...(effect ? { effect } : {}),
  };
}

/** Equality as the API server sees it: an absent field is the same as its default. */
export function isSameToleration(a: Toleration, b: Toleration): boolean {
  const normalise = (t: Toleration): string =>
    [t.key ?? "", t.operator || "Equal", t.value ?? "", t.effect ?? "", t.tolerationSeconds ?? ""].join("\n");
  return normalise(a) === normalise(b);
}

/** Whether `wide` tolerates every taint that `narrow` does, for at least as long. */
export function coversToleration(wide: Toleration, narrow: Toleration): boolean {
  const anyValue = wide.operator === "Exists";
  const coversKey = wide.key ? wide.key === narrow.key : anyValue;
  const coversValue =
    anyValue || ((narrow.operator || "Equal") === "Equal" && (wide.value ?? "") === (narrow.value ?? ""));
  const coversEffect = !wide.effect || wide.effect === narrow.effect;
  const coversTime = (wide.tolerationSeconds ?? Infinity) >= (narrow.tolerationSeconds ?? Infinity);
  return coversKey && coversValue && coversEffect && coversTime;
}

/** The short form that `parseToleration` reads, with `*` for any key or value. For messages. */
export function formatToleration({ key, operator, value, effect }: Toleration): string {
  const subject = key ? `${key}${operator === "Exists" ? (effect ? "" : "=*") : `=${value ?? ""}`}` : "*";
  return effect ? `${subject}:${effect}` : subject;
}

export function tolerates(toleration: Toleration, { key, value, effect }: Taint): boolean {
  return coversToleration({ ...toleration, tolerationSeconds: undefined }, { key, value, effect });
}

/** The first taint that keeps the scheduler from placing a pod with these tolerations. */
export function findUntoleratedTaint(taints: Taint[] = [], tolerations: Toleration[] = []): Taint | undefined {
  return taints.find(
    (taint) => taint.effect !== "PreferNoSchedule" && !tolerations.some((toleration) => tolerates(toleration, taint)),
  );
}
