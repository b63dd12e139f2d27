import { copyFileSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import type { ClientRequest } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import {
  Client,
  DeadlineError,
  fetchClusterId,
  fromKubeconfigFile,
  fromServiceAccount,
  isConflict,
  pinToCluster,
} from "@nodeyard/kube";
import { createAuditLog, issueClientCertificate } from "@nodeyard/lab";
import { clusterScoped, ConfigMaps, namespaced, ServiceAccounts } from "@nodeyard/types";
import { describe, expect, it, onTestFinished } from "vitest";
import { createTestClient, createUniqueName, labForFile } from "../support/lab.ts";
import { linkTo } from "../support/link.ts";

const lab = await labForFile();
const audit = createAuditLog(lab);
const cluster = await lab.addCluster("api", { kind: "api-only", apiServerFlags: audit.apiServerFlags });
const admin = cluster.client;
const ref = (prefix: string) => ({ namespace: "default", name: createUniqueName(prefix) });

const SELF_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews";

async function whoAmI(client: Client): Promise<string> {
  const review = await client.json<{ status: { userInfo: { username: string } } }>({
    method: "POST",
    path: SELF_REVIEWS,
    body: {},
  });
  return review.status.userInfo.username.replace("system:serviceaccount:default:", "");
}

async function createToken(name: string): Promise<string> {
  return cluster.createToken(
    (await admin.create(ServiceAccounts, { metadata: { namespace: "default", name } })).metadata,
  );
}

describe("connections", () => {
  it("are kept alive across calls, also across refusals", async () => {
    const link = await linkTo(cluster);
    const client = await createTestClient(lab, link.kubeconfig);
    for (let n = 0; n < 20; n++) {
      await client.create(ConfigMaps, { metadata: ref("kept") });
      await client.get(ConfigMaps, ref("absent"));
    }
    expect(link.connections).toBe(1);
  });

  it("that died silently cost one deadline, however many were idle", async () => {
    const link = await linkTo(cluster);
    const client = await createTestClient(lab, link.kubeconfig);
    await Promise.all(Array.from({ length: 8 }, () => client.list(ConfigMaps)));
    link.silence();
    await expect(client.list(ConfigMaps, { timeoutMs: 300 })).rejects.toThrow(DeadlineError);
    expect(await client.list(ConfigMaps)).not.toHaveLength(0);
  });

  it("that never open end at the deadline, which is no proof of absence", async () => {
    const link = await linkTo(cluster);
    link.cut();
    const client = await createTestClient(lab, link.kubeconfig);
    await expect(client.get(ConfigMaps, ref("any"), { timeoutMs: 200 })).rejects.toThrow("no answer within 200 ms");
  });

  it("tell the server the deadline", async () => {
    const client = await createTestClient(lab, cluster.kubeconfig, "deadline");
    await client.create(ConfigMaps, { metadata: ref("timed") }, { timeoutMs: 9000 });
    await expect.poll(() => audit.listEvents("deadline")[0]?.requestURI).toMatch(/timeout=(8\d{3}|9000)ms/);
  });
});

describe("objects", () => {
  it("can be read as metadata alone, and are absent in the same way", async () => {
    const { metadata } = await admin.create(ConfigMaps, { metadata: ref("large"), data: { text: "long" } });
    const found = await admin.getMetadata(ConfigMaps, metadata);
    expect([found?.metadata.uid, "data" in found!]).toEqual([metadata.uid, false]);
    expect(await admin.getMetadata(ConfigMaps, ref("absent"))).toBeUndefined();
  });

  it("keep the fields that the stock client renames or drops", async () => {
    const NetworkPolicies = namespaced("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");
    const LimitRanges = namespaced("v1", "LimitRange");
    const ingress = [{ from: [{ podSelector: { matchLabels: { a: "b" } } }] }];
    const policy = await admin.create(NetworkPolicies, { metadata: ref("policy"), spec: { podSelector: {}, ingress } });
    const range = await admin.create(LimitRanges, {
      metadata: ref("range"),
      spec: { limits: [{ type: "Container", default: { cpu: "1" } }] },
    });

    expect((await admin.update(NetworkPolicies, policy)).spec).toMatchObject({ ingress });
    expect((await admin.get(LimitRanges, range.metadata))?.spec).toMatchObject({ limits: [{ default: { cpu: "1" } }] });
  });

  it("with a misspelt field are refused, not trimmed", async () => {
    const untyped = namespaced("v1", "ConfigMap");
    await expect(admin.create(untyped, { metadata: ref("typo"), date: {} })).rejects.toThrow('unknown field "date"');
  });

  it("are listed a page at a time, from one snapshot", async () => {
    await cluster.addNamespace("paged");
    const add = (name: string) => admin.create(ConfigMaps, { metadata: { namespace: "paged", name } });
    for (const name of ["a", "b", "c", "d", "e"]) await add(name);
    const pages: string[] = [];
    for await (const { items } of admin.listPages(ConfigMaps, { namespace: "paged", pageSize: 2 })) {
      pages.push(items.map(({ kind, metadata }) => `${kind}/${metadata.name}`).join());
      await add(createUniqueName("late"));
    }
    expect(pages).toEqual(["ConfigMap/a,ConfigMap/b", "ConfigMap/c,ConfigMap/d", "ConfigMap/e"]);
  });

  it("are absent only when the API server says so of that object", async () => {
    const stranger = await createTestClient(lab, cluster.writeKubeconfig({ token: await createToken("stranger") }));
    expect(await admin.get(ConfigMaps, ref("absent"))).toBeUndefined();
    await expect(stranger.get(ConfigMaps, ref("absent"))).rejects.toMatchObject({ code: 403 });
    await expect(admin.get(namespaced("no.example/v1", "Thing"), ref("absent"))).rejects.toMatchObject({ code: 404 });
  });

  it("are not deleted in place of an older one of the same name, or by an empty name", async () => {
    const metadata = ref("reused");
    const old = await admin.create(ConfigMaps, { metadata });
    await admin.delete(ConfigMaps, old.metadata);
    await admin.create(ConfigMaps, { metadata });
    await expect(admin.delete(ConfigMaps, old.metadata)).rejects.toSatisfy(isConflict);
    await expect(admin.delete(ConfigMaps, { ...metadata, name: "" })).rejects.toThrow("is not the name of an object");
    expect(await admin.get(ConfigMaps, metadata)).toBeDefined();
  });
});

it("waits out a 429 for as long as Retry-After says, unless that would pass the deadline", async () => {
  const flowControl = (kind: string) => clusterScoped("flowcontrol.apiserver.k8s.io/v1", kind);
  const user = await issueClientCertificate(cluster.authority, "throttled");
  const kubeconfig = cluster.writeKubeconfig(user);
  const metadata = { name: "one-seat" };
  const limited = { nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: { type: "Reject" } };
  const everything = { verbs: ["*"], apiGroups: ["*"], resources: ["*"], clusterScope: true };
  const rules = [{ subjects: [{ kind: "User", user: { name: "throttled" } }], resourceRules: [everything] }];
  await admin.create(flowControl("PriorityLevelConfiguration"), { metadata, spec: { type: "Limited", limited } });
  await admin.create(flowControl("FlowSchema"), { metadata, spec: { priorityLevelConfiguration: metadata, rules } });

  // A request whose body never comes takes the user's one seat.
  const seatHolders: ClientRequest[] = [];
  const holdSeat = () => {
    const target = { host: "127.0.0.1", port: cluster.port, path: SELF_REVIEWS, ca: cluster.authority.cert, ...user };
    seatHolders.push(request({ ...target, method: "POST", agent: false }).on("error", () => undefined));
    seatHolders.at(-1)!.write("{");
  };
  const hurried = await createTestClient(lab, kubeconfig, "hurried");
  const ask = () => {
    holdSeat();
    return hurried.list(ConfigMaps, { timeoutMs: 900 }).catch((error) => error.code);
  };
  await expect.poll(ask, { interval: 250 }).toBe(429);

  const answer = whoAmI(await createTestClient(lab, kubeconfig, "patient"));
  const codes = () => audit.listEvents("patient").map(({ responseStatus }) => responseStatus?.code);
  await expect.poll(codes).toContain(429);
  for (const held of seatHolders) held.destroy();
  expect(await answer).toBe("throttled");
  // A client that did not wait would have used up its ten attempts.
  expect(codes().length).toBeLessThan(5);
});

describe("rotated credentials", () => {
  it("in a token file are used at once when the old token is refused", async () => {
    const tokenFile = join(lab.directory, "token");
    writeFileSync(tokenFile, "expired");
    const fresh = await createToken("fresh");
    const client = await createTestClient(lab, cluster.writeKubeconfig({ tokenFile }));
    await expect(whoAmI(client)).rejects.toMatchObject({ code: 401 });
    writeFileSync(tokenFile, `${fresh}\n`);
    expect(await whoAmI(client)).toBe("fresh");
  });

  it("of a pod's ServiceAccount are picked up while the old token still works", async () => {
    const directory = join(lab.directory, "serviceaccount");
    mkdirSync(directory);
    writeFileSync(join(directory, "ca.crt"), cluster.authority.cert);
    writeFileSync(join(directory, "token"), await createToken("first"));
    const environment = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(cluster.port) };
    const client = await Client.connect(fromServiceAccount(directory, environment), { name: "pod", log: lab.log });
    onTestFinished(() => client.close());
    expect(await whoAmI(client)).toBe("first");
    writeFileSync(join(directory, "token"), await createToken("second"));
    await expect.poll(() => whoAmI(client)).toBe("second");
  });

  it("in a kubeconfig replace the connections, and a half-written one changes nothing", async () => {
    const link = await linkTo(cluster);
    const kubeconfig = cluster.writeKubeconfig(await issueClientCertificate(cluster.authority, "before"));
    const warnings: string[] = [];
    const log = { ...lab.log, info() {}, warn: (fields: object) => void warnings.push(JSON.stringify(fields)) };
    const client = await Client.connect(fromKubeconfigFile(kubeconfig), { name: "rotating", log });
    onTestFinished(() => client.close());

    writeFileSync(kubeconfig, 'users: [{user: {token: "s3cret');
    await expect.poll(async () => [await whoAmI(client), warnings.length > 0]).toEqual(["before", true]);
    expect(warnings.join()).not.toContain("s3cret");

    renameSync(
      cluster.writeKubeconfig(await issueClientCertificate(cluster.authority, "after"), link.port),
      kubeconfig,
    );
    await expect.poll(() => whoAmI(client)).toBe("after");
    expect(link.connections).toBe(1);
  });
});

it("a pinned client sends nothing to another cluster, and follows new credentials for its own", async () => {
  const other = await lab.addCluster("other", { kind: "api-only" });
  const mounted = join(lab.directory, "mounted");
  copyFileSync(cluster.kubeconfig, mounted);
  const following = await createTestClient(lab, mounted);
  const pinned = pinToCluster(following, await fetchClusterId(admin));
  await pinned.create(ConfigMaps, { metadata: ref("before") });

  copyFileSync(other.kubeconfig, mounted);
  await expect.poll(() => fetchClusterId(following)).toBe(await fetchClusterId(other.client));
  const metadata = ref("stray");
  await expect(pinned.create(ConfigMaps, { metadata })).rejects.toThrow("leads to another cluster");
  await expect(pinned.get(ConfigMaps, metadata)).rejects.toThrow("leads to another cluster");
  expect(await other.client.get(ConfigMaps, metadata)).toBeUndefined();

  renameSync(
    cluster.writeKubeconfig(await issueClientCertificate(cluster.authority, "renewed", "system:masters")),
    mounted,
  );
  await expect.poll(() => whoAmI(pinned)).toBe("renewed");
});
