import { coversToleration, type Toleration } from "@nodeyard/types";

const ANY_VALUE = "*";

/** Tells whether any of its tolerations covers another, at the same cost however many it holds. */
export class TolerationSet {
  /** The first for each key. Most keys have no other. */
  private readonly first = new Map<string, Toleration>();
  /** The others. Of those that differ only in their time, the longest. */
  private readonly others = new Map<string, Toleration>();

  constructor(tolerations: Toleration[]) {
    for (const toleration of tolerations) {
      const key = toleration.key ?? "";
      if (!this.first.has(key)) this.first.set(key, toleration);
      else {
        const id = buildId(key, formatValue(toleration), toleration.effect ?? "");
        const known = this.others.get(id);
        if (!known || getSeconds(toleration) > getSeconds(known)) this.others.set(id, toleration);
      }
    }
  }

  covers(narrow: Toleration): boolean {
    return this.coversByKey(narrow.key ?? "", narrow) || this.coversByKey("", narrow);
  }

  private coversByKey(key: string, narrow: Toleration): boolean {
    const first = this.first.get(key);
    if (!first) return false;
    if (coversToleration(first, narrow)) return true;
    for (const value of [formatValue(narrow), ANY_VALUE]) {
      for (const effect of [narrow.effect ?? "", ""]) {
        const wide = this.others.get(buildId(key, value, effect));
        if (wide && coversToleration(wide, narrow)) return true;
      }
    }
    return false;
  }
}

function getSeconds({ tolerationSeconds }: Toleration): number {
  return tolerationSeconds ?? Infinity;
}

function formatValue({ operator, value }: Toleration): string {
  return operator === "Exists" ? ANY_VALUE : `=${value ?? ""}`;
}

function buildId(key: string, value: string, effect: string): string {
  return `${key}\n${value}\n${effect}`;
}
