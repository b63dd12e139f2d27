import { copyFileSync } from "node:fs";
import { Informer, type InformerOptions, installDefinition } from "@nodeyard/kube";
import { createAuditLog } from "@nodeyard/lab";
import {
  buildCustomResourceDefinition,
  type ConfigMap,
  ConfigMaps,
  machineClassDefinition,
  MachineClasses,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { createTestClient, createUniqueName, labForFile, runUntilTestEnds } from "../support/lab.ts";
import { linkTo } from "../support/link.ts";

const lab = await labForFile();
const audit = createAuditLog(lab);
const cluster = await lab.addCluster("api", {
  kind: "api-only",
  hasOwnEtcd: true,
  apiServerFlags: audit.apiServerFlags,
});
const admin = cluster.client;

/** An informer on a namespace of its own, which starts with the objects `a` and `b`. */
async function startInformer(options: Partial<InformerOptions<ConfigMap, never>> = {}) {
  const namespace = createUniqueName("watched");
  await cluster.addNamespace(namespace);
  const put = (name: string, colour = "red") =>
    admin.apply(ConfigMaps, { metadata: { namespace, name }, data: { colour } });
  const remove = (name: string) => admin.delete(ConfigMaps, { namespace, name });
  await put("a");
  await put("b");

  const link = await linkTo(cluster);
  const informer = new Informer(await createTestClient(lab, link.kubeconfig, namespace), ConfigMaps, {
    log: lab.log,
    namespace,
    ...options,
  });
  const changes: string[] = [];
  informer.onChange(({ before, after }) =>
    changes.push(`${before ? (after ? "~" : "-") : "+"}${(after ?? before)?.metadata.name}`),
  );
  runUntilTestEnds((signal) => informer.run(signal));
  const requests = (verb: string) => audit.listEvents(namespace).filter((event) => event.verb === verb);
  await expect.poll(() => requests("watch")).not.toHaveLength(0);
  return { namespace, informer, changes, link, put, remove, requests };
}

describe("an informer", () => {
  it("lists in pages, and then follows changes", async () => {
    const { changes, put, remove, requests } = await startInformer({ pageSize: 1 });
    await put("c");
    await put("a", "blue");
    await remove("b");
    await expect.poll(() => changes).toEqual(["+a", "+b", "+c", "~a", "-b"]);
    expect(requests("list")).toHaveLength(2);
  });

  it("gives listed and watched objects the same shape", async () => {
    const { informer, put } = await startInformer();
    await put("c");
    await expect.poll(() => informer.list()).toHaveLength(3);
    const shapes = informer
      .list()
      .map((map) => [map.kind, typeof map.metadata.creationTimestamp, map.metadata.managedFields]);
    expect(shapes).toEqual(Array.from({ length: 3 }, () => ["ConfigMap", "string", undefined]));
  });

  it("moves on by bookmarks while its own objects are quiet", async () => {
    const { requests, changes } = await startInformer({ watchTimeoutSeconds: 4 });
    const elsewhere = await admin.create(ConfigMaps, {
      metadata: { namespace: "default", name: createUniqueName("other") },
    });
    const resumesAt = () => Number(/resourceVersion=(\d+)/.exec(requests("watch").at(-1)!.requestURI)?.[1]);
    await expect.poll(resumesAt).toBeGreaterThanOrEqual(Number(elsewhere.metadata.resourceVersion));
    expect([changes, requests("list").length]).toEqual([["+a", "+b"], 1]);
  });

  it("notices a silently dead connection, and misses nothing", async () => {
    const { changes, link, put } = await startInformer({ watchTimeoutSeconds: 1, watchGraceMs: 500 });
    link.silence();
    await put("c");
    await expect.poll(() => changes).toEqual(["+a", "+b", "+c"]);
  });

  it("says when it is not current, and keeps its objects meanwhile", async () => {
    const { informer, link } = await startInformer({ watchTimeoutSeconds: 1, watchGraceMs: 500 });
    link.cut();
    await expect.poll(() => informer.isCurrent).toBe(false);
    expect(informer.list()).toHaveLength(2);
    link.restore();
    await expect.poll(() => informer.isCurrent).toBe(true);
  });

  it("goes on after the API server was killed", async () => {
    const { informer, changes, put } = await startInformer();
    await cluster.killApiServer();
    await expect.poll(() => informer.isCurrent).toBe(false);
    await cluster.startApiServer();
    await put("c");
    await expect.poll(() => changes).toEqual(["+a", "+b", "+c"]);
  });

  it("lists again after an outage, and reports exactly what it missed", async () => {
    const { changes, link, put, remove, requests } = await startInformer();
    link.cut();
    await remove("a");
    await put("c");
    await cluster.killApiServer();
    await cluster.startApiServer();
    link.restore();
    await expect.poll(() => changes).toEqual(["+a", "+b", "+c", "-a"]);
    await expect.poll(() => requests("list")).toHaveLength(2);
  });

  it("follows a restore of etcd, and says that there was an outage", async () => {
    const { informer, changes, put, remove } = await startInformer();
    let outages = 0;
    informer.onOutageEnd(() => outages++);
    await cluster.saveSnapshot();
    await remove("a");
    for (let count = 0; count < 100; count++) await put("c", `shade ${count}`);
    await expect.poll(() => informer.list().at(-1)?.data?.colour).toBe("shade 99");
    changes.length = 0;
    await cluster.restoreSnapshot();
    await expect.poll(() => [changes, outages]).toEqual([["+a", "-c"], 1]);
  });

  it("follows a restore whose revisions have caught up before it is back", async () => {
    const { namespace, informer, link, put } = await startInformer();
    await cluster.saveSnapshot();
    for (let count = 0; count < 50; count++) await put("a", `shade ${count}`);
    const seen = (await put("a", "blue")).metadata.resourceVersion;
    await expect.poll(() => informer.get(`${namespace}/a`)?.data?.colour).toBe("blue");
    link.cut();
    await cluster.restoreSnapshot();
    for (let at = 0; at < Number(seen);) at = Number((await put("b", `shade ${at}`)).metadata.resourceVersion);
    link.restore();
    await expect.poll(() => informer.get(`${namespace}/a`)?.data?.colour).toBe("red");
  });

  it("lists again when its kubeconfig leads to another cluster", async () => {
    const { namespace, informer, link } = await startInformer({ watchTimeoutSeconds: 1 });
    const other = await lab.addCluster("other", { kind: "api-only", hasOwnEtcd: true });
    await other.addNamespace(namespace);
    await other.client.create(ConfigMaps, { metadata: { namespace, name: "theirs" } });
    copyFileSync(other.kubeconfig, link.kubeconfig);
    await expect.poll(() => informer.list().map(({ metadata }) => metadata.name)).toEqual(["theirs"]);
  });

  it("can take a missing CRD for no objects, until it is installed", async () => {
    const informer = new Informer(admin, MachineClasses, { log: lab.log, optionalOn: [404] });
    runUntilTestEnds((signal) => informer.run(signal));
    await expect.poll(() => informer.hasSynced).toBe(true);
    await installDefinition(admin, buildCustomResourceDefinition(machineClassDefinition));
    await admin.create(MachineClasses, { metadata: { name: "late" }, spec: { providerRef: "p" } });
    await expect.poll(() => informer.get("late")).toBeDefined();
  });
});
