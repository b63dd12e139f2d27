import { HELM, obtainTool, PROMTOOL, resolveInRepository, run, type RunningService } from "@nodeyard/lab";
import { parseAllDocuments } from "yaml";

export const [helm, promtool] = await Promise.all([obtainTool(HELM), obtainTool(PROMTOOL)]);

/** The objects for Prometheus and Grafana that a chart installs in the namespace `ns`. */
export async function renderMonitoring(chart: string) {
  const values = {
    image: { registry: "registry.example" },
    metrics: { serviceMonitor: true, alerts: true, dashboard: true },
    ...(chart === "karpenter-shim" && { tenant: { kubeconfigSecret: "s" } }),
  };
  const args = ["template", "r", resolveInRepository("charts", chart), "--namespace=ns", "--values=-"];
  const objects = parseAllDocuments(await run(helm, args, { input: JSON.stringify(values) })).map((each) =>
    each.toJS(),
  );
  const find = (kind: string) => objects.find((object) => object?.kind === kind).spec;
  const dashboard = objects.find((object) => object?.data?.["nodeyard.json"]).data["nodeyard.json"];
  const panels: { targets: { expr: string }[] }[] = JSON.parse(dashboard).panels;
  return {
    rules: find("PrometheusRule") as { groups: { rules: { alert: string; expr: string }[] }[] },
    endpoints: find("ServiceMonitor").endpoints as object[],
    queries: panels.flatMap(({ targets }) => targets.map(({ expr }) => expr)),
  };
}

export interface Sample {
  name: string;
  labels: Record<string, string>;
  value: number;
}

export async function scrape(service: RunningService): Promise<{ text: string; samples: Sample[] }> {
  const response = await service.get("/metrics");
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  const samples = [...text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name = "", pairs = "", value]) => {
    const labels = [...pairs.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, key, written]) => [key, written]);
    return { name, labels: Object.fromEntries(labels), value: Number(value) };
  });
  return { text, samples };
}

/** The sum of the series that have these labels. Undefined if there is none, which is not the same as 0. */
export function sumSamples(samples: Sample[], name: string, labels: Record<string, string> = {}): number | undefined {
  const matching = samples.filter(
    (sample) => sample.name === name && Object.entries(labels).every(([key, value]) => sample.labels[key] === value),
  );
  return matching.length > 0 ? matching.reduce((sum, { value }) => sum + value, 0) : undefined;
}
