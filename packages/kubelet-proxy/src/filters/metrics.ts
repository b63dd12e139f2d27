import { Transform } from "node:stream";
import { findNodeValue, type SampleRules, tenantLabels } from "./sample-labels.ts";

const MAX_LINE_LENGTH = 1024 * 1024;
/** A reply repeats each set of labels in dozens of families. */
const MAX_REMEMBERED = 4096;
const NAMESPACE = 'namespace="';
const METRIC_NAME = /^[A-Za-z_:][\w:]*$/;
const VALUE = /^ [\w.+-]+( -?\d+)?$/;

interface Verdict {
  written: string;
  /** Undefined if the sample is not for the tenant. */
  labels?: string;
  /** Whether it is of a pod or a claim, and not of the whole node. */
  hasOwner: boolean;
  /** What came after it the last time. */
  next?: Verdict;
}

/** Filters Prometheus' text format line by line. What it cannot read, it drops. */
class MetricsFilter {
  private partial = "";
  /** A family's HELP and TYPE wait for its first sample, so that an empty family leaves no trace. */
  private heading = { family: "", text: "" };
  private readonly remembered = new Map<string, Verdict>();
  private last?: Verdict;
  private readonly ownNamespace: string;

  constructor(private readonly rules: SampleRules) {
    this.ownNamespace = `${rules.names.hostNamespace}"`;
  }

  /** Takes any piece of the input, and returns the output for the lines that it completes. */
  write(piece: string): string {
    const text = this.partial + piece;
    let [start, output, namespaceAt] = [0, "", -1];
    for (let end = text.indexOf("\n"); end >= 0; start = end + 1, end = text.indexOf("\n", start)) {
      // Most lines are other tenants', and this spares reading them. It can only ever drop a line.
      if (namespaceAt < start) namespaceAt = text.indexOf(NAMESPACE, start) >>> 0;
      const valueAt = namespaceAt + NAMESPACE.length;
      const isForeign = namespaceAt < end && text[valueAt] !== '"' && !text.startsWith(this.ownNamespace, valueAt);
      if (!isForeign) output += this.line(text.slice(start, end));
    }
    this.partial = text.slice(start);
    if (this.partial.length > MAX_LINE_LENGTH) throw new Error("a line of the kubelet's metrics is longer than 1 MiB");
    return output;
  }

  private line(line: string): string {
    if (line.startsWith("#")) {
      const [, family] = /^# (?:HELP|TYPE) (\S+)/.exec(line) ?? [];
      if (family)
        this.heading = { family, text: `${family === this.heading.family ? this.heading.text : ""}${line}\n` };
      return "";
    }
    const sample = this.sample(line);
    if (!sample) return "";
    const { text } = this.heading;
    this.heading.text = "";
    return `${line.startsWith(this.heading.family) ? text : ""}${sample}\n`;
  }

  private sample(line: string): string | undefined {
    const [open, close] = [line.indexOf("{"), line.lastIndexOf("}")];
    const name = line.slice(0, open < 0 ? line.indexOf(" ") : open);
    const value = line.slice(open < 0 ? name.length : close + 1);
    if (!METRIC_NAME.test(name) || !VALUE.test(value)) return undefined;

    const { labels, hasOwner } = this.verdictOn(open < 0 ? "" : line.slice(open + 1, close));
    if (labels === undefined) return undefined;
    const shown = hasOwner ? value : findNodeValue(name, value, this.rules);
    return shown && (labels ? `${name}{${labels}}${shown}` : name + shown);
  }

  private verdictOn(written: string): Verdict {
    // Families list their samples in one order, and comparing a text is quicker than hashing it.
    let verdict = this.last?.next?.written === written ? this.last.next : this.remembered.get(written);
    if (!verdict) {
      if (this.remembered.size >= MAX_REMEMBERED) this.remembered.clear();
      // Copied, because a slice would keep its whole chunk alive.
      const copy = Buffer.from(written, "latin1").toString("latin1");
      const labels = tenantLabels(copy, this.rules);
      verdict = { written: copy, labels, hasOwner: /(^|,)namespace="[^"]/.test(labels ?? "") };
      this.remembered.set(copy, verdict);
    }
    if (this.last) this.last.next = verdict;
    return (this.last = verdict);
  }
}

/** As Latin-1, every byte is one character, so UTF-8 passes through unharmed and is never decoded. */
export function metricsStream(rules: SampleRules): Transform {
  const filter = new MetricsFilter(rules);
  const filtered = (piece: string, done: (error?: Error | null, output?: Buffer) => void): void => {
    let output: string;
    try {
      output = filter.write(piece);
    } catch (error) {
      return done(error as Error);
    }
    done(null, output ? Buffer.from(output, "latin1") : undefined);
  };
  return new Transform({
    transform: (chunk: Buffer, _, done) => filtered(chunk.toString("latin1"), done),
    flush: (done) => filtered("\n", done),
  });
}
