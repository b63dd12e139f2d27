import type { Known, Machine } from "@nodeyard/provider";
import type { MachineClaim, NodeProvider, Secret } from "@nodeyard/types";
import { readClaim, StackLabel } from "./record.ts";
import type { Stacks } from "./stacks.ts";

/** Finds machines by their stacks' records. Only the inputs name the claim, and the cache does not hold those. */
export class StackLister {
  /** By the record's name, which follows from the claim's UID. */
  private claims = new Map<string, Promise<MachineClaim | undefined>>();

  async listUnknown(stacks: Stacks, records: Secret[], provider: NodeProvider, known: Known): Promise<Machine[]> {
    const names = records.flatMap(({ metadata }) =>
      metadata.labels?.[StackLabel.stage] === "node" ? metadata.name : [],
    );
    const read = (name: string): Promise<MachineClaim | undefined> => stacks.get(name).then(readClaim);
    if (this.claims.size > 2 * names.length) {
      const current = new Set(names);
      this.claims = new Map([...this.claims].filter(([name]) => current.has(name)));
    }
    const machines: Machine[] = [];
    for (const name of names) {
      const reading = this.claims.get(name) ?? read(name);
      this.claims.set(name, reading);
      const claim = await reading.catch((error: unknown) => {
        this.claims.delete(name);
        throw error;
      });
      if (!claim) this.claims.delete(name);
      if (claim?.spec.providerRef !== provider.metadata.name || known.hasMachine(claim.metadata.uid ?? "")) continue;
      if (await read(name)) machines.push({ claim, location: { stack: name, namespace: stacks.namespace } });
    }
    return machines;
  }
}
