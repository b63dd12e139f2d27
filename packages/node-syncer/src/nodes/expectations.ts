import type { Node } from "@nodeyard/types";

/** A write that the cache has not seen by then never arrives: the Node was deleted while the watch was down. */
export const EXPECTATION_TIMEOUT_MS = 10_000;

/** Writes that the cache has not seen yet. Reconciling the stale copy would only waste a write on a conflict. */
export class WriteExpectations {
  private readonly pending = new Map<string, { uid?: string; version: number; until: number }>();

  record(node: Node): Node {
    const { name, uid, resourceVersion } = node.metadata;
    this.pending.set(name, {
      uid,
      version: Number(resourceVersion),
      until: performance.now() + EXPECTATION_TIMEOUT_MS,
    });
    return node;
  }

  isPending(name: string, cached: Node | undefined): boolean {
    const expected = this.pending.get(name);
    // In a recreated tenant, resource versions start again.
    const write = !cached || cached.metadata.uid === expected?.uid ? expected : undefined;
    // A version that is not a number compares as false, so nothing is pending.
    if (write && Number(cached?.metadata.resourceVersion ?? 0) < write.version && performance.now() < write.until)
      return true;
    this.pending.delete(name);
    return false;
  }

  forget(name: string): void {
    this.pending.delete(name);
  }
}
