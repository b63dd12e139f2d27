import type { KubeObject } from "@nodeyard/types";
import type { Informer } from "./informer.ts";

/** Resolves with the first defined result of `find` for the cached object, or with undefined after the timeout. */
export function waitForObject<T extends KubeObject, Found>(
  informer: Pick<Informer<T>, "get" | "onKey">,
  key: string,
  find: (object: T | undefined) => Found | undefined,
  timeoutMs: number,
): Promise<Found | undefined> {
  const found = find(informer.get(key));
  if (found !== undefined) return Promise.resolve(found);
  return new Promise((resolve) => {
    const check = (isLast: boolean): void => {
      const result = find(informer.get(key));
      if (result === undefined && !isLast) return;
      clearTimeout(timer);
      unsubscribe();
      resolve(result);
    };
    const timer = setTimeout(check, timeoutMs, true);
    const unsubscribe = informer.onKey(key, () => check(false));
  });
}
