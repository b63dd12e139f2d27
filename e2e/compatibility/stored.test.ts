// Each folder holds what one release stored, and what its users wrote. Add a folder for a release, and never edit one.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HOST_DEFINITIONS } from "@nodeyard/config/charts";
import { installDefinition, readReservations, sumUsage } from "@nodeyard/kube";
import { resolveInRepository } from "@nodeyard/lab";
import {
  buildCustomResourceDefinition,
  ClaimAnnotation,
  computeStage,
  getDrainBlockers,
  getKeepDeadline,
  getNativeId,
  getProviderIdProblem,
  isInterrupted,
  MachineClaims,
  machineClassDefinition,
  readRecord,
  Secrets,
  parsePoolReport,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { parsePlan } from "../../packages/cloud-controller/src/nginx/plan.ts";
import { getHostKey, parseHost } from "../../packages/metal-provider/src/hosts/record.ts";
import { createFolder, nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { listStackObjects } from "../support/tofu.ts";

const lab = await labForFile();
const DEFINITIONS = [...HOST_DEFINITIONS, machineClassDefinition];
const releases = readdirSync(resolveInRepository("e2e/compatibility")).filter((name) => /^\d/.test(name));

describe.each(releases)("what release %s left", async (release) => {
  const resolveInRelease = (...path: string[]) => resolveInRepository("e2e/compatibility", release, ...path);
  const readObjects = (file: string) =>
    parseAllDocuments(readFileSync(resolveInRelease(file), "utf8")).map((document) => document.toJS());
  const host = await lab.addCluster(`host-${release}`, { kind: "api-only" });
  await Promise.all([
    ...DEFINITIONS.map((each) => installDefinition(host.client, buildCustomResourceDefinition(each))),
    ...["claims", "team", "nodeyard"].map((name) => host.addNamespace(name)),
  ]);
  const restore = async (file: string) => {
    const objects = readObjects(file);
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: objects });
    await host.kubectl(["create", "--filename=-"], input);
    for (const { kind, metadata, status } of objects.filter((object) => object.status)) {
      await host.client.patch(
        DEFINITIONS.find(({ resource }) => resource.kind === kind)!.resource,
        metadata,
        { status } as object,
        { subresource: "status" },
      );
    }
    return { objects, stored: JSON.parse(await host.kubectl(["get", "--output=json", "--filename=-"], input)).items };
  };

  it("in resources is stored whole, and is valid", async () => {
    const { objects, stored } = await restore("resources.yaml");
    expect(stored).toMatchObject(objects);
    expect(await nodeyard(["validate", resolveInRelease("resources.yaml")])).toMatchObject({ code: 0 });
    const kinds = [...objects, ...readObjects("opentofu.yaml")].map(({ kind }) => kind);
    expect(kinds).toEqual(expect.arrayContaining(DEFINITIONS.map(({ resource }) => resource.kind)));
  });

  it("in ConfigMaps is understood", async () => {
    const [ledger, , record, plan] = (await restore("records.yaml")).stored;
    expect(sumUsage(readReservations(ledger).values(), "workers")).toEqual({ cpu: "2", memory: "4Gi", nodes: "1" });
    expect([parseHost(record).loan?.claimKey, getHostKey(parseHost(record))]).toEqual(["claims/metal-1", "SHA256:new"]);
    expect(parsePlan(plan.data)?.listeners).toMatchObject([{ port: 80, nodePort: 30_080 }]);
    expect((await nodeyardJson(["status", `--kubeconfig=${host.kubeconfig}`])).pools).toMatchObject([
      { name: "workers", used: { nodes: "1" }, cost: 7 },
    ]);
  });

  it("in OpenTofu's state is read by a check, and is destroyed when its claim goes", async () => {
    const CLOUD = createFolder({ machine: "", network: "" });
    const claim = (await restore("opentofu.yaml")).objects.find(({ kind }) => kind === "MachineClaim");
    await host.client.create(Secrets, {
      metadata: { namespace: "nodeyard", name: "account", labels: { "terraform.vcluster.com/provider": "cloud" } },
      stringData: { CLOUD },
    });
    const config = {
      tofu: lab.tools.getPath("tofu"),
      cacheDirectory: join(lab.directory, "cache"),
      environmentIdleDelay: "1s",
    };
    await lab.startService("tofu-provider", { kubeconfig: host.kubeconfig, namespace: "nodeyard", config });
    const annotations = { [ClaimAnnotation.notReadySince]: "2025-06-02T10:05:00Z" };
    await host.client.patch(MachineClaims, claim.metadata, { metadata: { annotations } });
    await expect
      .poll(async () => (await host.client.get(MachineClaims, claim.metadata))?.status?.message)
      .toContain("no resource of a known type");
    await host.client.delete(MachineClaims, claim.metadata);
    await expect
      .poll(async () => [...readdirSync(CLOUD), ...(await listStackObjects(host))], { interval: 300 })
      .toEqual([]);
  });

  it.each(readdirSync(resolveInRelease("values")))("in %s is taken by the chart and by the service", async (file) => {
    const chart = file.replace(".yaml", "");
    expect(
      await host.helm([
        "template",
        resolveInRepository("charts", chart),
        `--values=${resolveInRelease("values", file)}`,
      ]),
    ).toContain("kind: Deployment");
    expect(await nodeyard(["validate", `--chart=${chart}`, resolveInRelease("values", file)])).toMatchObject({
      code: 0,
    });
  });
});

const current = await lab.addCluster("host", { kind: "api-only" });

it("a NodeProvider of each new kind is stored whole, and is valid", async () => {
  const file = resolveInRepository("e2e/compatibility/unreleased/providers.yaml");
  await Promise.all(
    HOST_DEFINITIONS.map((each) => installDefinition(current.client, buildCustomResourceDefinition(each))),
  );
  const objects = parseAllDocuments(readFileSync(file, "utf8")).map((document) => document.toJS());
  await current.kubectl(["create", `--filename=${file}`]);
  expect(JSON.parse(await current.kubectl(["get", "--output=json", `--filename=${file}`])).items).toMatchObject(
    objects,
  );
  expect(await nodeyard(["validate", file])).toMatchObject({ code: 0 });
});

it("a stored usage record and boot log are understood", async () => {
  await Promise.all(["nodeyard", "billed"].map((name) => current.addNamespace(name)));
  await current.kubectl(["create", `--filename=${resolveInRepository("e2e/compatibility/unreleased/records.yaml")}`]);
  const onHost = `--kubeconfig=${current.kubeconfig}`;
  expect((await nodeyardJson(["usage", "--since=2025-06", "--until=2025-07", onHost])).rows).toMatchObject([
    { pool: "base", machineHours: 10, cost: 1.34 },
    { pool: "workers", machineHours: 2, cost: 0.536 },
  ]);
  expect(await nodeyardJson(["logs", "billed/workers-3f9a1c0b72de", onHost])).toMatchObject({
    machine: "gone",
    joinFailure: { reason: "DnsFailed" },
    output: "nodeyard: step join",
  });
});

it("a claim's stored stage, drain and price are understood", () => {
  const claim = parse(readFileSync(resolveInRepository("e2e/compatibility/unreleased/claims.yaml"), "utf8"));
  expect([computeStage(claim, Date.now()), getDrainBlockers(claim), readRecord(claim)?.cost]).toEqual([
    { stage: "Draining", stageSince: "2025-06-02T10:00:00Z" },
    [{ pod: "shop/db-0", reason: "PodDisruptionBudget", budgets: ["db"] }],
    0.134,
  ]);
  expect(isInterrupted(claim)).toBe(true);
  expect([getNativeId(claim), getProviderIdProblem(claim)]).toEqual([
    "kubevirt://workers-5c1e7a90b3d2",
    "DuplicateProviderID",
  ]);
  const deleted = { ...claim, metadata: { ...claim.metadata, deletionTimestamp: "2025-06-02T10:00:00Z" } };
  expect(getKeepDeadline(deleted)).toBe(Date.parse("2025-06-02T12:00:00Z"));
});

it("a pool's stored spare capacity is understood", () => {
  const { data } = parse(readFileSync(resolveInRepository("e2e/compatibility/unreleased/pools.yaml"), "utf8"));
  const spare = { count: 3, resources: { cpu: "1" }, ready: 1, cost: 0.134, machines: ["builds-3f9a1c0b72de"] };
  expect(parsePoolReport(data.builds)?.spare).toMatchObject({ ...spare, reason: "LimitReached" });
});
