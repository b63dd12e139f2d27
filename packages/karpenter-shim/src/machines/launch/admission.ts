import type { Informer } from "@nodeyard/kube";
import { findCondition, type MachineClaim, toKey } from "@nodeyard/types";

/** The claim once its provider has answered, or as it is when time runs out. */
export function admission(
  claims: Pick<Informer<MachineClaim>, "get" | "onKey">,
  claim: MachineClaim,
  waitMs: number,
): Promise<MachineClaim> {
  const key = toKey(claim.metadata);
  const answered = (): MachineClaim | undefined =>
    [claim, claims.get(key)].find(
      (seen) =>
        seen &&
        seen.metadata.uid === claim.metadata.uid &&
        (findCondition(seen, "Admitted")?.status ?? "Unknown") !== "Unknown",
    );
  const known = answered();
  if (known) return Promise.resolve(known);

  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      unsubscribe();
      resolve(answered() ?? claim);
    };
    const timer = setTimeout(finish, waitMs);
    const unsubscribe = claims.onKey(key, () => answered() && finish());
  });
}
