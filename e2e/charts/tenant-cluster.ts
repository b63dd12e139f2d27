// Renders charts/tenant-cluster.
import { HELM, HELM_3, obtainTool, resolveInRepository, run } from "@nodeyard/lab";
import { parse } from "yaml";

export const CHART = resolveInRepository("charts/tenant-cluster");
export const [helm3, helm4] = await Promise.all([obtainTool(HELM_3), obtainTool(HELM)]);

/** The values are a file's text, or an object. */
export function template(
  values: string | object,
  { helm = helm4, release = "demo", command = ["template"] } = {},
): Promise<string> {
  return run(helm, [...command, release, CHART, "--namespace=demo", "--set=image.registry=r", "--values=-"], {
    input: typeof values === "string" ? values : JSON.stringify(values),
  });
}

/** It throws on a key that is there twice. */
export const parseObjects = (text: string) => text.split(/^---$/m).flatMap((document) => parse(document) ?? []);

export async function render(...args: Parameters<typeof template>) {
  const objects = parseObjects(await template(...args));
  return {
    objects,
    find: (kind: string, name: string) => objects.find((each) => each.kind === kind && each.metadata.name === name),
    workloads: objects.filter(({ spec }) => spec?.template),
  };
}

/** Values from dotted paths. `[]` makes a list of one entry. */
export function buildValues(entries: Record<string, unknown>): object {
  const values: Record<string, unknown> = {};
  for (const [path, value] of Object.entries(entries)) {
    const steps = path.replaceAll("[]", ".0").split(".");
    const parent = steps
      .slice(0, -1)
      .reduce((map, step, at) => (map[step] ??= steps[at + 1] === "0" ? [] : {}) as typeof map, values);
    parent[steps.at(-1)!] = value;
  }
  return values;
}
