import { Transform } from "node:stream";
import { filterLabels, type FilterOptions, findNodeValue } from "./sample-labels.ts";

const MAX_LINE_LENGTH = 1024 * 1024;
/** A response repeats each set of labels in dozens of families. */
const MAX_CACHED_DECISIONS = 4096;
const NAMESPACE = 'namespace="';
const METRIC_NAME = /^[A-Za-z_:][\w:]*$/;
const VALUE = /^ [\w.+-]+( -?\d+)?$/;
/** The closing brace, what VALUE matches, and the line's end. */
const SAMPLE_END = /\} [\w.+-]+(?: -?\d+)?\n/y;

interface FilterDecision {
  input: string;
  /** Undefined if the sample is not for the tenant. */
  labels?: string;

  hasOwner: boolean;
  /** The decision that followed this one the last time. */
  next?: FilterDecision;
}

/** Filters Prometheus' text format line by line. A line that cannot be parsed is dropped. */
class MetricsFilter {
  private partial = "";
  /** A family's HELP and TYPE wait for its first sample, so that an empty family leaves no trace. */
  private header = { family: "", text: "" };
  private readonly cache = new Map<string, FilterDecision>();
  private last?: FilterDecision;
  /** The last visible sample's name and brace. Empty while a header waits. */
  private opening = "";
  private readonly ownNamespace: string;

  constructor(private readonly options: FilterOptions) {
    this.ownNamespace = `${options.names.hostNamespace}"`;
  }

  /** Takes any chunk of the input, and returns the output for the lines that it completes. */
  write(chunk: string): string {
    // Only the first line is joined to the last chunk's rest, because joining copies.
    const [first, last] = [chunk.indexOf("\n") + 1, chunk.lastIndexOf("\n") + 1];
    const output = first
      ? this.filterLines(this.partial + chunk.slice(0, first), 0) + this.filterLines(chunk, first)
      : "";
    this.partial = first ? chunk.slice(last) : this.partial + chunk;
    if (this.partial.length > MAX_LINE_LENGTH) throw new Error("a line of the kubelet's metrics is longer than 1 MiB");
    return output;
  }

  private filterLines(text: string, start: number): string {
    let [output, namespaceAt] = ["", -1];
    for (let end = text.indexOf("\n", start); end >= 0; start = end + 1, end = text.indexOf("\n", start)) {
      const predicted = this.rewritePredictedLine(text, start, end);
      if (predicted) {
        output += predicted;
        continue;
      }
      // Most lines are other tenants', and this skips them without parsing. It must skip only what parsing would drop.
      if (namespaceAt < start) namespaceAt = text.indexOf(NAMESPACE, start) >>> 0;
      if (namespaceAt < end && text[start] !== "#") {
        const valueAt = namespaceAt + NAMESPACE.length;
        const before = text[namespaceAt - 1];
        const after = text[valueAt];
        // The match can also be the end of a longer label name, or of a value and its closing quote.
        const isLabel = (before === "," || before === "{") && after !== "," && after !== "}";
        if (isLabel && after !== '"' && !text.startsWith(this.ownNamespace, valueAt)) continue;
      }
      output += this.filterLine(text.slice(start, end));
    }
    return output;
  }

  /** Most of the tenant's samples have the last one's name, and the labels that came next in the family before. */
  private rewritePredictedLine(text: string, start: number, end: number): string | undefined {
    const { opening } = this;
    const next = this.last?.next;
    if (!opening || !next?.hasOwner) return undefined;
    const labelsAt = start + opening.length;
    const close = (SAMPLE_END.lastIndex = labelsAt + next.input.length);
    if (close >= end || !SAMPLE_END.test(text)) return undefined;
    if (text.slice(labelsAt, close) !== next.input || text.slice(start, labelsAt) !== opening) return undefined;
    this.last = next;
    return `${opening}${next.labels}${text.slice(close, end + 1)}`;
  }

  private filterLine(line: string): string {
    if (line.startsWith("#")) {
      const [, family] = /^# (?:HELP|TYPE) (\S+)/.exec(line) ?? [];
      if (family) this.header = { family, text: `${family === this.header.family ? this.header.text : ""}${line}\n` };
      this.opening = "";
      return "";
    }
    const sample = this.filterSample(line);
    if (!sample) return "";
    const { text } = this.header;
    this.header.text = "";
    this.opening = line.slice(0, line.indexOf("{") + 1);
    return `${line.startsWith(this.header.family) ? text : ""}${sample}\n`;
  }

  private filterSample(line: string): string | undefined {
    const [open, close] = [line.indexOf("{"), line.lastIndexOf("}")];
    const name = line.slice(0, open < 0 ? line.indexOf(" ") : open);
    const value = line.slice(open < 0 ? name.length : close + 1);
    if (!METRIC_NAME.test(name) || !VALUE.test(value)) return undefined;

    const { labels, hasOwner } = this.decide(open < 0 ? "" : line.slice(open + 1, close));
    if (labels === undefined) return undefined;
    const visible = hasOwner ? value : findNodeValue(name, value, this.options);
    return visible && (labels ? `${name}{${labels}}${visible}` : name + visible);
  }

  private decide(input: string): FilterDecision {
    // Families list their samples in one order, and comparing a string is faster than hashing it.
    let decision = this.last?.next?.input === input ? this.last.next : this.cache.get(input);
    if (!decision) {
      if (this.cache.size >= MAX_CACHED_DECISIONS) this.cache.clear();
      // Copied, because a slice would keep its whole chunk alive.
      const copy = Buffer.from(input, "latin1").toString("latin1");
      const visible = filterLabels(copy, this.options);
      decision = { input: copy, labels: visible?.text, hasOwner: visible?.hasOwner ?? false };
      this.cache.set(copy, decision);
    }
    if (this.last) this.last.next = decision;
    return (this.last = decision);
  }
}

/** As Latin-1, every byte is one character, so UTF-8 passes through unchanged and is never decoded. */
export function createMetricsFilter(options: FilterOptions): Transform {
  const filter = new MetricsFilter(options);
  const write = (chunk: string, done: (error?: Error | null, output?: Buffer) => void): void => {
    let output: string;
    try {
      output = filter.write(chunk);
    } catch (error) {
      return done(error as Error);
    }
    done(null, output ? Buffer.from(output, "latin1") : undefined);
  };
  return new Transform({
    transform: (chunk: Buffer, _, done) => write(chunk.toString("latin1"), done),
    flush: (done) => write("\n", done),
  });
}
