import { readdirSync, readFileSync } from "node:fs";
import { HOST_DEFINITIONS } from "@nodeyard/config/charts";
import { readReleaseVersion, resolveInRepository } from "@nodeyard/config/release";
import { KUBERNETES } from "@nodeyard/lab";
import {
  buildCustomResourceDefinition,
  computeDigest,
  DEFINITIONS_REVISION,
  machineClassDefinition,
} from "@nodeyard/types";
import { expect, it } from "vitest";
import { parse } from "yaml";

const read = (...path: string[]) => readFileSync(resolveInRepository(...path), "utf8");

it("every chart has the package's version, and kind has the lab's Kubernetes", () => {
  for (const chart of readdirSync(resolveInRepository("charts"))) {
    const { version, appVersion = version, dependencies = [] } = parse(read("charts", chart, "Chart.yaml"));
    const versions = [version, appVersion, ...dependencies.map((each: { version: string }) => each.version)];
    expect([chart, ...new Set(versions)]).toEqual([chart, readReleaseVersion()]);
  }
  for (const { image } of parse(read("kind-config.yaml")).nodes)
    expect(image).toMatch(new RegExp(`:v${KUBERNETES.version}@sha256:[0-9a-f]{64}$`));
});

it("a change to a CRD comes with a new DEFINITIONS_REVISION", () => {
  // Add a line for each revision, and never change one.
  const digests: Record<number, string> = {
    1: "f99b1d17d2c05e60",
    2: "c4657680bd74da82",
    3: "9b109cd6e9c0cea9",
    4: "068445461b2e343e",
    5: "60f7da5dd1e80a16",
    6: "82721eb5bcee0629",
  };
  const specs = [...HOST_DEFINITIONS, machineClassDefinition].map(
    (definition) => buildCustomResourceDefinition(definition).spec,
  );
  expect(computeDigest(specs)).toBe(digests[DEFINITIONS_REVISION]);
});
