import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { field } from "@nodeyard/types";
import { afterAll, describe, expect, it } from "vitest";
import * as z from "zod";
import { chartValues } from "../common/chart-values.ts";
import { REFUSED_HELM_KEYS } from "../common/helm-keys.ts";
import { serviceConfig } from "../common/schema.ts";
import { loadConfig, parseConfig } from "./load.ts";

const schema = serviceConfig({
  labels: field.labels.optional(),
  nodeSelector: field.selector.optional(),
  tolerations: z.array(field.toleration).optional(),
  sync: z
    .strictObject({ nodes: z.strictObject({ enabled: z.boolean(), count: z.int().min(1).optional() }) })
    .optional(),
});
const parse = (text: string) => parseConfig("values.yaml", text, { schema });

const directory = mkdtempSync(join(tmpdir(), "config-"));
afterAll(() => rmSync(directory, { recursive: true }));

describe("a config file", () => {
  const text = "labels:\n  pool: a\n";

  it.each([
    ["CRLF", text.replaceAll("\n", "\r\n")],
    ["CR", text.replaceAll("\n", "\r")],
    ["big-endian UTF-16", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
    ["a byte-order mark", `\ufeff${text}`],
    ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["document markers", `---\n${text}---\n# nothing more\n`],
    ["JSON with tabs", '{\n\t"labels": {"pool": "a"}\n}'],
    ["anchors", "global: &shared {pool: a}\nlabels: {<<: *shared}"],
    ["vCluster's other keys", `controlPlane: {distro: {k8s: {}}}\nnetworking: {}\n${text}`],
  ])("reads the same with %s", (_, content) => {
    const file = join(directory, "values.yaml");
    writeFileSync(file, content);
    expect(loadConfig(file, { schema }).labels).toEqual({ pool: "a" });
  });

  it("keeps an unquoted label value as it was written", () => {
    expect(
      parse("labels: {a: true, b: 4, c: 1.10, d: 007, e: 1e3, f: yes, g: True, h: 12345678901234567890}").labels,
    ).toEqual({
      a: "true",
      b: "4",
      c: "1.10",
      d: "007",
      e: "1e3",
      f: "yes",
      g: "True",
      h: "12345678901234567890",
    });
  });

  it("reads True as a boolean where one is expected, and as text through the same anchor", () => {
    expect(parse("sync: {nodes: {enabled: &on True}}\nlabels: {a: *on}")).toMatchObject({
      sync: { nodes: { enabled: true } },
      labels: { a: "True" },
    });
  });

  it.each(["", "# nothing\n", "labels:\n"])("gives the defaults for %j", (empty) => {
    expect(parse(empty)).toEqual({ logLevel: "info" });
  });

  it.each([
    ["\nnodeSelecter: a=b", "values.yaml:2: nodeSelecter: is not a known key. Did you mean nodeSelector?"],
    [
      "# pasted\nsync:\nnodes:\nenabled: true",
      "values.yaml:3: nodes: is not a known key. Did you mean sync.nodes? Check the indentation.",
    ],
    [
      "sync:\n  nodes:\n    enabled: true\n    colour: red",
      "values.yaml:4: sync.nodes.colour: is not a known key. Remove it, or use one of enabled, count.",
    ],
    ["sync:\n  nodes: {}", "values.yaml:2: sync.nodes.enabled: is missing. Set it to true or false."],
    ["sync: {nodes: {enabled: yes}}", "values.yaml:1: sync.nodes.enabled: is text. Write true or false."],
    ["sync: {nodes: {enabled: true, count: 0}}", "sync.nodes.count: is too small. Write 1 or more."],
    ["nodeSelector: {matchLabels: {pool: a b}}", 'values.yaml:1: nodeSelector.matchLabels.pool: "a b" is not'],
    ["nodeSelector: [a]", "values.yaml:1: nodeSelector: is a list. Write text or a map."],
    ["nodeSelector:\n  pool: a b", 'values.yaml:2: nodeSelector.pool: "a b" is not a label value.'],
    [
      "nodeSelector:\n  matchExpressions:\n    - {key: a, operator: In}",
      "values.yaml:3: nodeSelector.matchExpressions[0]: has nothing for In to compare with.",
    ],
    [
      "tolerations:\n  - a=b\n  - {key: a, effect: Never}",
      'values.yaml:3: tolerations[1].effect: cannot be "Never". Write one of NoSchedule,',
    ],
    [
      "tolerations:\n  - {key: a, efect: NoSchedule}",
      "values.yaml:2: tolerations[0].efect: is not a known key. Did you mean effect?",
    ],
    ["labels:\n\ta: b", "values.yaml:2: not valid YAML: Tabs are not allowed as indentation. Indent with spaces."],
    ["labels: {}\nlabels: {}", "values.yaml:2: not valid YAML: Map keys must be unique. Keep one of the two."],
    ["labels: {}\n---\nlabels: {}", "values.yaml:2: a second document starts here."],
    ["labels: *missing", "values.yaml:1: not valid YAML: an alias has no anchor"],
    ["- a", "values.yaml:1: the file: is a list. Write a map."],
  ])("%j is refused with its line, key and fix", (bad, message) => expect(() => parse(bad)).toThrow(message));

  it("has all its problems listed, in the order of the file", () => {
    expect(() => parse("sync: 1\nlogLevel: loud\nlabels: []")).toThrow(
      /^values.yaml:1: sync: .*\n.*:2: logLevel: .*\n.*:3: labels: .*$/,
    );
  });

  it("goes through the service's own check only once the schema accepts it", () => {
    const check = () => [{ path: ["logLevel"], message: "is checked." }];
    expect(() => parseConfig("f", "\nlogLevel: warn", { schema, check })).toThrow(/^f:2: logLevel: is checked\.$/);
    expect(() => parseConfig("f", "labels: 1", { schema, check })).toThrow(
      /^f:1: labels: is a number\. Write a map\.$/,
    );
  });

  it("is optional", () => expect(loadConfig(undefined, { schema })).toEqual({ logLevel: "info" }));

  it("does not quote a line that it cannot parse", () => {
    expect(() => parse('global: {password: "hunter2}\n')).toThrow(/^(?![^]*hunter2)values.yaml:\d: not valid YAML/);
  });

  it("with 8,000 unknown keys has its schema read once, and ten of them listed", () => {
    let reads = 0;
    const counted = serviceConfig({ section: z.object({ key: z.int().default(() => ++reads) }).optional() });
    const keys = Array.from({ length: 8000 }, (_, index) => `k${index}: v`).join("\n");
    expect(() => parseConfig("f", keys, { schema: counted })).toThrow(/^(f:\d+: k\d: .*\n){10}... and 7990 more.$/);
    expect(reads).toBe(1);
  });

  it("is refused at 1 MiB, and not read to its end", () => {
    const file = join(directory, "sparse.yaml");
    writeFileSync(file, "");
    truncateSync(file, 3 * 1024 ** 3);
    expect(() => loadConfig(file, { schema })).toThrow("sparse.yaml: is larger than 1 MiB");
  });

  it("is named when it is not there", () => {
    expect(() => loadConfig("/no/such.yaml", { schema })).toThrow(
      "/no/such.yaml: cannot be read (ENOENT). Check the path.",
    );
  });
});

describe("a chart's values", () => {
  const rules = { schema: serviceConfig(chartValues) };
  const read = (text: string) => () => parseConfig("f", text, rules);

  it.each(Object.keys(REFUSED_HELM_KEYS))("may have %s only empty, or in a vcluster.yaml", (key) => {
    expect(read(`${key}: {a: b}`)).toThrow(`f:1: ${key}: has no effect in this chart.`);
    expect(read(`${key}: {}`)).not.toThrow();
    expect(read(`${key}: {a: b}\nisolation: {enabled: true}`)).not.toThrow();
  });

  it.each([
    ["replicaCount: 1", "Did you mean replicas?"],
    ["imagePullSecrets: []", "Did you mean image.pullSecrets?"],
    ["resources: {}", "Did you mean pod.resources?"],
    ["priorityClassName: [a]", "priorityClassName: is a list"],
  ])("with %j get the fix", (text, fix) => expect(read(text)).toThrow(fix));
});
