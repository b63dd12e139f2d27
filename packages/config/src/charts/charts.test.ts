import { expect, it } from "vitest";
import { parse } from "yaml";
import { formatPath } from "../problem.ts";
import { CHARTS, getChart } from "./charts.ts";

const listRejectedKeys = (chart: string, text: string) =>
  getChart(chart)
    .validate(parse(text), "ns")
    .map(({ path }) => formatPath(path));

it.each([
  ["vm-provder", "Write vm-provider."],
  ["constructor", "Write one of placement-webhook, node-syncer,"],
])("says that %s is not a chart", (name, fix) => expect(() => getChart(name)).toThrow(fix));

it.each(Object.keys(CHARTS))("%s needs no values, and rejects an unknown key", (chart) => {
  expect([listRejectedKeys(chart, "{}"), listRejectedKeys(chart, "colour: red")]).toEqual([[], ["colour"]]);
});

it.each([
  ["vm-provider: {gracePeriod: 1m}\nmetal-provider: {}\nglobal: {other: 1}\npodLabels: {}", []],
  ["vm-provider: {gracePeriod: soon, nameOverride: a}", ["vm-provider.nameOverride", "vm-provider.gracePeriod"]],
  ["node-syncer: {mode: selector}", ["node-syncer.mode"]],
  ["podLabels: {a: b}", ["podLabels"]],
  ["controlPlane: {}", ["controlPlane"]],
  ["constructor: {a: b}", ["constructor"]],
  ["global: {nodeyard: {serviceAccount: {name: a}}}", ["global.nodeyard.serviceAccount.name"]],
  ["global: {nodeyard: {pod: {labels: {pod-template-hash: a}}}}", ["global.nodeyard.pod.labels.pod-template-hash"]],
  ["[a]", [""]],
])("the umbrella, with %j, rejects %j", (text, keys) => expect(listRejectedKeys("nodeyard", text)).toEqual(keys));
