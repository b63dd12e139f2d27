// The parser searches the document for each alias, and limits how often one is used but not how much it repeats.
import { isAlias, isCollection, isMap, isNode, isPair, isScalar, isSeq, type Node, type Pair } from "yaml";

export const MAX_DEPTH = 64;
export const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep. Check that it is the right file.`;

/** As many as a file may have, where a long text counts as several. */
const MAX_REPEATED_VALUES = 40_000;
const CHARACTERS_PER_VALUE = 50;

/** An error at a node. Its caller turns the offset into a line. */
export class YamlNodeError extends Error {
  readonly offset?: number;

  constructor(node: unknown, message: string) {
    super(message);
    this.offset = isNode(node) ? node.range?.[0] : undefined;
  }
}

/** A node with its size, as if its aliases were written out. */
interface Expanded {
  node: unknown;
  values: number;
  depth: number;
}

/** Replaces aliases and merge keys by what they stand for, in one pass. One instance serves all documents of a file. */
export class AliasExpander {
  /** An anchor's entry is empty until its node ends. */
  private readonly anchors = new Map<string, Expanded | undefined>();
  private repeated = 0;

  expandDocument(contents: unknown): void {
    this.anchors.clear();
    this.expand(contents, 0);
  }

  private expand(node: unknown, level: number): Expanded {
    if (isAlias(node)) return this.resolve(node, node.source, level);
    if (!isScalar(node) && !isCollection(node)) return { node, values: 1, depth: 0 };
    const { anchor } = node;
    if (anchor) this.anchors.set(anchor, undefined);
    const expanded = isScalar(node)
      ? { node, values: 1 + Math.floor((node.source?.length ?? 0) / CHARACTERS_PER_VALUE), depth: 0 }
      : this.expandItems(node, node.items, level);
    if (isMap(node)) node.items = mergeKeys(node.items);
    if (anchor && !this.anchors.get(anchor)) this.anchors.set(anchor, expanded);
    return expanded;
  }

  private expandItems(node: Node, items: unknown[], level: number): Expanded {
    if (level >= MAX_DEPTH) throw new YamlNodeError(node, TOO_DEEP);
    const whole = { node, values: 1, depth: 1 };
    const add = (member: unknown): unknown => {
      const part = this.expand(member, level + 1);
      whole.values += part.values;
      whole.depth = Math.max(whole.depth, part.depth + 1);
      return part.node;
    };
    for (const [index, item] of items.entries()) {
      if (isPair(item)) Object.assign(item, { key: add(item.key), value: add(item.value) });
      else items[index] = add(item);
    }
    return whole;
  }

  private resolve(alias: Node, name: string, level: number): Expanded {
    const target = this.anchors.get(name);
    if (!target) {
      const cause = this.anchors.has(name) ? "is inside its own anchor" : "has no anchor before it";
      throw new YamlNodeError(alias, `not valid YAML: an alias ${cause}. If it is text, put it in quotes.`);
    }
    if (level + target.depth > MAX_DEPTH) throw new YamlNodeError(alias, TOO_DEEP);
    this.repeated += target.values;
    if (this.repeated > MAX_REPEATED_VALUES)
      throw new YamlNodeError(
        alias,
        "its aliases repeat more than about 20,000 entries. Check its anchors and aliases.",
      );
    return target;
  }
}

/** A map's own keys win over merged ones, and an earlier merge over a later one. It also finds a repeated key. */
function mergeKeys(pairs: Pair[]): Pair[] {
  const isMerge = ({ key }: Pair): boolean => isScalar(key) && typeof key.value === "symbol";
  const seen = new Set<unknown>();
  const isNew = ({ key }: Pair): boolean => seen.size < seen.add(isScalar(key) ? String(key.source) : key).size;

  const own = pairs.filter((pair) => !isMerge(pair));
  const repeated = own.find((pair) => !isNew(pair));
  if (repeated) throw new YamlNodeError(repeated.key, "not valid YAML: Map keys must be unique. Keep one of the two.");
  const merged = pairs.filter(isMerge).flatMap(({ key, value }) =>
    (isSeq(value) ? value.items : [value]).flatMap((source) => {
      if (!isMap(source))
        throw new YamlNodeError(key, "not valid YAML: << takes only maps. Check its anchors and aliases.");
      return source.items;
    }),
  );
  return [...merged.filter(isNew), ...own];
}
