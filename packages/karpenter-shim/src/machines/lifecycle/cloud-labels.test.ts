import { NodeLabel } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildRestoredLabels } from "./cloud-labels.ts";

const { instanceType, zone, region } = NodeLabel;
const [OLD_TYPE, OLD_ZONE] = ["beta.kubernetes.io/instance-type", "failure-domain.beta.kubernetes.io/zone"];

it.each([
  ["nothing that agrees", { [instanceType]: "small", [zone]: "b" }, { [instanceType]: "small", [zone]: "b" }, {}],
  ["the type's name", { [instanceType]: "t3" }, { [instanceType]: "small" }, { [instanceType]: "small" }],
  [
    "both names of a label, if only the old one differs",
    { [OLD_TYPE]: "t3", [instanceType]: "small" },
    { [instanceType]: "small" },
    { [OLD_TYPE]: "small", [instanceType]: "small" },
  ],
  ["a zone that the type names", { [OLD_ZONE]: "1a", [zone]: "1a" }, { [zone]: "b" }, { [OLD_ZONE]: "b", [zone]: "b" }],
  ["no zone or region that the type leaves open", { [zone]: "1a", [region]: "1" }, { [zone]: "global" }, {}],
  ["no label that the Node lacks", {}, { [instanceType]: "small" }, {}],
])("restores %s", (_, current, promised, expected) => {
  expect(buildRestoredLabels(current, promised)).toEqual(expected);
});
