import { describe, expect, it } from "vitest";
import { planChanges } from "./changes.ts";
import { checkSnapshots } from "./checks.ts";
import type { Snapshot } from "./snapshot.ts";
import { toFiles, toSnapshots } from "./test-fixtures.ts";

const buildServers = (...texts: string[]) => toSnapshots(...texts.map((text) => ({ "app.yaml": text })));
const listKinds = (snapshots: Snapshot[]) => checkSnapshots(snapshots).map(({ kind }) => kind);

describe("a file that RKE2 has rewritten", () => {
  const ORIGINAL = `# My app.
kind: HelmChart
apiVersion: helm.cattle.io/v1
metadata: {name: app, namespace: kube-system, creationTimestamp: null}
spec:
  chart: app
  createNamespace: yes
  set: {since: 2026-01-01, replicas: 2}
---
{apiVersion: v1, kind: Namespace, metadata: {name: app, labels: {}}, spec: {}, status: {}}
`;
  // As setChartValues and wrangler's Export write it: sorted, with no comment, and without what is empty.
  const REWRITTEN = `apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata:
  name: app
  namespace: kube-system
spec:
  chart: app
  createNamespace: true
  set:
    global.clusterCIDR: 10.42.0.0/16
    global.clusterDNS: 10.43.0.10
    global.prime.enabled: "false"
    global.rke2DataDir: /var/lib/rancher/rke2
    replicas: 2
    since: "2026-01-01"

---
apiVersion: v1
kind: Namespace
metadata:
  name: app
`;
  const planPush = (text: string) => planChanges(buildServers(REWRITTEN), toFiles({ "app.yaml": text }));

  it("agrees with the original on a server that has not restarted, and is not pushed again", () => {
    expect([listKinds(buildServers(REWRITTEN, ORIGINAL, REWRITTEN)), planPush(ORIGINAL)]).toEqual([[], []]);
  });

  it.each([
    ["another value", "replicas: 2", "replicas: 3"],
    ["one value fewer", ", replicas: 2", ""],
    ["its own value for one of RKE2's", "replicas: 2", "replicas: 2, global.clusterDNS: 10.0.0.53"],
    ["a change to another object", "labels: {}", "labels: {a: b}"],
    ["one object fewer", /---[^]*/, ""],
    [
      "the annotation that opts out",
      "creationTimestamp: null",
      'annotations: {rke2.cattle.io/inject-cluster-config: "false"}',
    ],
  ])("differs from a file with %s", (_, before, after) => {
    const changed = ORIGINAL.replace(before, after);
    expect([listKinds(buildServers(REWRITTEN, changed)), planPush(changed).length]).toEqual([["Differs"], 1]);
  });

  it.each([
    ["10.43.0.10", "10.44.0.10"],
    ["    replicas", "    global.systemDefaultRegistry: images.example\n    replicas"],
  ])("differs from one to which another server has added other values (%#)", (before, after) => {
    expect(checkSnapshots(buildServers(ORIGINAL, REWRITTEN, REWRITTEN.replace(before, after)))).toMatchObject([
      { kind: "Differs", message: expect.stringContaining("make the servers' configs the same") },
    ]);
  });

  it("does not hide that two originals differ", () => {
    expect(listKinds(buildServers(REWRITTEN, ORIGINAL, `${ORIGINAL}# More.\n`))).toEqual(["Differs"]);
  });
});
