import { isMap, isNode, isScalar, isSeq, type Pair, type YAMLMap } from "yaml";
import { memoize } from "../memoize.ts";
import type { KeyPath } from "../problem.ts";

/** Each map is read once, however many of its keys are looked up. */
const indexPairs = memoize(
  (map: YAMLMap) =>
    new Map<unknown, Pair>(map.items.map((pair) => [isScalar(pair.key) && String(pair.key.value), pair])),
);

/** Where that key is written, or its nearest parent that is there. */
export function findOffset(root: unknown, path: KeyPath): number | undefined {
  let node = root;
  let offset = isNode(root) ? root.range?.[0] : undefined;
  for (const step of path) {
    const pair = isMap(node) ? indexPairs(node).get(step) : undefined;
    const item: unknown = isSeq(node) ? node.items[Number(step)] : undefined;
    const written = pair?.key ?? item;
    if (!isNode(written)) break;
    offset = written.range?.[0];
    node = pair ? pair.value : item;
  }
  return offset;
}
