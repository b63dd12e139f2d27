import { CLAIM_DEFINITIONS } from "@nodeyard/types";
import { findClosest } from "../suggestion.ts";
import { PASSED_KEYS, validateClusterValues, valuesSchema } from "../tenant-cluster/schema.ts";
import { UsageError } from "../usage-error.ts";
import type { Chart } from "./chart.ts";
import { SERVICE_CHARTS } from "./service-charts.ts";
import { UMBRELLA_CHART } from "./umbrella-chart.ts";

export const CHARTS: Record<string, Chart> = {
  ...SERVICE_CHARTS,
  nodeyard: UMBRELLA_CHART,
  "tenant-cluster": {
    schema: valuesSchema,
    definitions: CLAIM_DEFINITIONS,
    passedKeys: PASSED_KEYS,
    validate: validateClusterValues,
  },
};

/** Every CRD that a chart installs on the host. */
export const HOST_DEFINITIONS = [...new Set(Object.values(CHARTS).flatMap(({ definitions }) => definitions))];

export function getChart(name: string): Chart {
  const names = Object.keys(CHARTS);
  const found = names.includes(name) ? CHARTS[name] : undefined;
  if (!found)
    throw new UsageError(
      `"${name}" is not a chart. Write ${findClosest(name, names) ?? `one of ${names.join(", ")}`}.`,
    );
  return found;
}
