// The real scheduler reads the chart's flags and the sidecar's file, and prints the settings that result.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "@nodeyard/lab";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { SCHEDULER_CONFIG } from "../../packages/tenant-cluster/src/control-plane/files.ts";
import { labForFile } from "../support/lab.ts";
import { buildValues, render } from "./tenant-cluster.ts";

const lab = await labForFile();
const cluster = await lab.addCluster("tenant", { kind: "api-only" });
const relocate = (text: string) => text.replaceAll("/pki", lab.directory);
const [kubeconfig, printed] = [relocate("/pki/kubeconfig"), join(lab.directory, "printed.yaml")];
copyFileSync(cluster.kubeconfig, kubeconfig);
writeFileSync(relocate("/pki/config.json"), relocate(SCHEDULER_CONFIG));

it.each([
  [[], { podMaxBackoffSeconds: 1 }],
  [["--leader-elect=false"], { podMaxBackoffSeconds: 1, leaderElection: { leaderElect: false } }],
  [["--v=1", "--kube-api-qps", "77"], { clientConnection: { qps: 77 } }],
  [["--profiling=false"], { enableProfiling: false }],
])("with the extraArgs %j has the settings %j", async (extraArgs, expected) => {
  const { find } = await render(buildValues({ "controlPlane.distro.k8s.scheduler.extraArgs": extraArgs }));
  const containers: { name: string; command: string[] }[] = find("Deployment", "demo").spec.template.spec.containers;
  const flags = containers.find(({ name }) => name === "kube-scheduler")!.command.slice(1);
  await run(lab.tools.getPath("kube-scheduler"), [...flags.map(relocate), `--write-config-to=${printed}`]);
  const settings = parse(readFileSync(printed, "utf8"));
  expect(settings).toMatchObject(expected);
  expect(settings.clientConnection.kubeconfig).toBe(kubeconfig);
});
