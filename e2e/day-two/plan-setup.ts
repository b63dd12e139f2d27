// The tenant `team`, on VMs from the real vm-provider, whose shim gets the config that Helm makes of its values.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { resolveInRepository } from "@nodeyard/config/release";
import { AutoNodesEnvironment, createAuditLog, until } from "@nodeyard/lab";
import {
  API_VERSION,
  ClaimAnnotation,
  findCondition,
  isDeleting,
  MachineClaims,
  NodeClaims,
  type NodeProvider,
  NodeProviders,
} from "@nodeyard/types";
import { parseAllDocuments, stringify } from "yaml";
import type { Plan } from "../../packages/cli/src/plan/plan.ts";
import { nodeyard } from "../support/cli.ts";
import { createUniqueName, labForFile } from "../support/lab.ts";
import { installProvider } from "../support/provider.ts";

export type PlanLab = Awaited<ReturnType<typeof setUpPlanLab>>;

export async function setUpPlanLab() {
  const lab = await labForFile();
  const audit = createAuditLog(lab, [
    { level: "Metadata", omitStages: ["RequestReceived"], users: ["system:serviceaccount:default:planner"] },
  ]);
  const [host, tenant] = await Promise.all([
    lab.addCluster("host", { apiServerFlags: audit.apiServerFlags }),
    lab.addCluster("tenant"),
  ]);
  await Promise.all(["team", "vms"].map((name) => host.addNamespace(name)));
  const options = await installProvider(host, "vm-provider", { vmNamespaces: ["vms"] }, ["team-machines"]);
  await Promise.all([
    lab.startService("vm-provider", options),
    lab.addKubeVirt(host),
    lab.addNode(host, "a", { resources: { cpu: 128, memory: "256Gi" } }),
  ]);
  const env = new AutoNodesEnvironment(lab, host, tenant);

  const createAccount = async (name: string, ...binding: string[]) => {
    await host.kubectl(["create", "serviceaccount", name]);
    if (binding.length > 0) await host.kubectl(["create", ...binding, `--serviceaccount=default:${name}`]);
    return host.writeKubeconfig({ token: await host.createToken({ namespace: "default", name }) });
  };
  // It may do anything, so that the audit log would show a write.
  const planner = await createAccount("planner", "clusterrolebinding", "planner", "--clusterrole=cluster-admin");

  const save = (...documents: (object | string)[]) => {
    const file = join(lab.directory, `${createUniqueName("plan")}.yaml`);
    writeFileSync(file, documents.map((each) => (typeof each === "string" ? each : stringify(each))).join("---\n"));
    return file;
  };
  const run = (files: string[], ...flags: string[]) =>
    nodeyard(["plan", `--kubeconfig=${planner}`, ...files.flatMap((file) => ["-f", file]), ...flags]);

  return {
    env,
    save,
    run,
    createAccount,
    listRequests: () =>
      audit
        .listEvents("nodeyard")
        .map(
          ({ verb, requestURI }) => `${verb} ${requestURI.replace(/\?.*/, "").replace(/.*\/(?=\w+s(\/team)?$)/, "")}`,
        ),
    plan: async (files: string[], ...flags: string[]): Promise<Plan> => {
      const { code, out, err } = await run(files, "-o", "json", ...flags);
      if (code !== 0) throw new Error(out + err);
      return JSON.parse(out);
    },
    /** Returns what else the chart makes. */
    applyValues: async (chart: string, files: string[]) => {
      const values = files.map((file) => `--values=${file}`);
      const text = await host.helm([
        "template",
        "team",
        resolveInRepository("charts", chart),
        "--namespace=team",
        ...values,
      ]);
      const objects = parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
      const secret = objects.find(({ kind, metadata }) => kind === "Secret" && metadata.name === "karpenter-shim-team");
      await env.startShim(atob(secret.data["values.yaml"]));
      return objects;
    },
    applyProviders: async (file: string) => {
      await host.kubectl(["apply", "--filename", file]);
      await until("the node types", async () =>
        (await host.client.list(NodeProviders)).every(
          ({ metadata, status }) => status?.observedGeneration === metadata.generation,
        ),
      );
    },
    /** By Karpenter's own conditions: each machine's pool, and why it has drifted. */
    listMachines: async () => {
      const [claims, nodeClaims] = await Promise.all([host.client.list(MachineClaims), tenant.client.list(NodeClaims)]);
      return claims.map((claim) => {
        const { name, annotations = {} } = claim.metadata;
        const nodeClaim = nodeClaims.find(({ metadata }) => metadata.name === annotations[ClaimAnnotation.nodeClaim]);
        const drift = nodeClaim && findCondition(nodeClaim, "Drifted")?.reason;
        const isSettled =
          !isDeleting(claim) &&
          !!annotations[ClaimAnnotation.registeredSince] &&
          (annotations[ClaimAnnotation.drift] || undefined) === drift;
        return { name, pool: claim.spec.pool, type: claim.spec.typeRef, drift, isSettled };
      });
    },
  };
}

export function toManifest(name: string, spec: NodeProvider["spec"]) {
  return { apiVersion: API_VERSION, kind: NodeProviders.kind, metadata: { name }, spec };
}
