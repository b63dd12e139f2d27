import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { NameLookup } from "../host/name-mapping.ts";
import { createMetricsFilter } from "./metrics.ts";
import { filterSummary } from "./summary.ts";

const [HOST_UID, TENANT_UID] = ["11111111-2222-3333-4444-555555555555", "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"];
const [POD, CLAIM] = ["web-x-dev-x-vc", "data-x-dev-x-vc"];
const mapping = (host: string, name: string) => (asked: string) =>
  asked === host
    ? { host: { name: host, uid: HOST_UID }, tenant: { namespace: "dev", name, uid: TENANT_UID } }
    : undefined;
const names: NameLookup = { hostNamespace: "team-a", findPod: mapping(POD, "web"), findClaim: mapping(CLAIM, "data") };

const REAL = { isReal: true, runningPods: 2 };

function filtered(input: string | Buffer[], node: { isReal: boolean; runningPods: number } | null = REAL) {
  const chunks = typeof input === "string" ? [Buffer.from(input)] : input;
  return text(Readable.from(chunks).pipe(createMetricsFilter({ names, node: node ?? undefined })));
}

const OURS = `namespace="team-a",pod="${POD}"`;

describe("Prometheus text", () => {
  it.each([
    [`cpu{${OURS}} 1.5e-3 1700000000000`, `cpu{namespace="dev",pod="web"} 1.5e-3 1700000000000`],
    [
      `cpu{id="/kubepods/pod${HOST_UID}/c",${OURS}} NaN`,
      `cpu{id="/kubepods/pod${TENANT_UID}/c",namespace="dev",pod="web"} NaN`,
    ],
    [
      `cpu{id="/kubepods-pod${HOST_UID.replaceAll("-", "_")}.slice",${OURS}} +Inf`,
      `cpu{id="/kubepods-pod${TENANT_UID.replaceAll("-", "_")}.slice",namespace="dev",pod="web"} +Inf`,
    ],
    [
      `cpu{name="k8s_app_${POD}_team-a_${HOST_UID}_0",${OURS}} 1`,
      `cpu{name="k8s_app_web_dev_${TENANT_UID}_0",namespace="dev",pod="web"} 1`,
    ],
    [`probes{${OURS},pod_uid="${HOST_UID}"} 1`, `probes{namespace="dev",pod="web",pod_uid="${TENANT_UID}"} 1`],
    [
      `used{namespace="team-a",persistentvolumeclaim="${CLAIM}"} 1`,
      `used{namespace="dev",persistentvolumeclaim="data"} 1`,
    ],
    [`cpu{image="é \\"}\\\\",${OURS}} 1`, `cpu{image="é \\"}\\\\",namespace="dev",pod="web"} 1`],
    [`machine_cpu_cores{boot_id="b",machine_id="m"} 8`, `machine_cpu_cores{boot_id="",machine_id=""} 8`],
    ["kubelet_running_pods 57", "kubelet_running_pods 2"],
  ])("turns %s into the tenant's names", async (line, expected) => expect(await filtered(line)).toBe(`${expected}\n`));

  it.each([
    ["another tenant's pod of the same name", `cpu{namespace="team-b",pod="${POD}"} 1`],
    ["a namespace that only starts like the tenant's", `cpu{namespace="team-a2",pod="${POD}"} 1`],
    ["the vCluster's control plane", `cpu{namespace="team-a",pod="vc-0"} 1`],
    ["a namespace alone", `quota{namespace="team-a"} 1`],
    ["someone else's claim", `used{${OURS},persistentvolumeclaim="data-vc-0"} 1`],
    ["a pod's cgroup without its name", `cpu{id="/kubepods/pod${HOST_UID}",namespace="",pod=""} 1`],
    ["a mount path on the whole node", `fs{device="/var/lib/kubelet/pods/x",id="/"} 1`],
    ["a label that it does not know", `pulls{image_name="secret-project"} 1`],
    ["a value that poses as labels", `cpu{image="x\\",${OURS.replaceAll('"', '\\"')}",namespace="team-b",pod="p"} 1`],
    ["the whole node's CPU", "node_cpu_usage_seconds_total 6.8 1700000000000"],
    ["the root cgroup", `container_memory_rss{container="",id="/",namespace="",pod=""} 1`],
    ["everyone's containers", `kubelet_running_containers{container_state="running"} 9`],
    ["what everyone has had the kubelet do", "kubelet_started_pods_total 9"],
    ["a repeated label", `cpu{${OURS},pod="other"} 1`],
    ["an exemplar", `cpu{${OURS}} 1 # {pod="other"} 1`],
    ["a comment", "# other-tenant"],
  ])("drops %s", async (_, line) => expect(await filtered(line)).toBe(""));

  it.each([
    ["a label whose name ends in namespace", 'container_label_namespace="dev"'],
    ["a value that ends in namespace=", 'device="/mnt/namespace="'],
    ["a value that ends in a whole label's name", 'device="/mnt/a,namespace="'],
  ])("keeps the tenant's sample that has %s", async (_, label) => {
    expect(await filtered(`cpu{${label},${OURS}} 1`)).toBe(`cpu{${label},namespace="dev",pod="web"} 1\n`);
    expect(await filtered(`cpu{${label},namespace="team-b",pod="${POD}"} 1`)).toBe("");
  });

  it("keeps a HELP line that quotes a namespace label", async () => {
    const help = '# HELP cpu Query it as cpu{namespace="x"}.\n';
    expect(await filtered(`${help}cpu{${OURS}} 1`)).toBe(`${help}cpu{namespace="dev",pod="web"} 1\n`);
  });

  it("does not mistake a node-level sample for a pod's because of a label's value", async () => {
    expect(await filtered('load{namespace="",mode="a,namespace=",node="n1"} 9')).toBe("");
  });

  const REPLY = [
    ["# HELP foreign Only theirs.", "# TYPE foreign gauge", `foreign{namespace="team-b",pod="p"} 1`],
    ["# HELP cpu Time in µs.", "# TYPE cpu counter", `cpu{namespace="team-b",pod="p"} 1`, `cpu{${OURS}} 2`],
    [`cpu{id="/",namespace="",pod=""} 3`, "# TYPE scrape_error gauge", "scrape_error 0", ""],
  ]
    .flat()
    .join("\n");
  const OWN = `# HELP cpu Time in µs.\n# TYPE cpu counter\ncpu{namespace="dev",pod="web"} 2\n`;
  const WHOLE = `${OWN}# TYPE scrape_error gauge\nscrape_error 0\n`;

  it("keeps only the headings of families that have a sample", async () => expect(await filtered(REPLY)).toBe(WHOLE));

  it("can leave out the node's totals", async () => expect(await filtered(REPLY, null)).toBe(OWN));

  it("does not give a fake node's true size", async () =>
    expect(await filtered("machine_memory_bytes 8", { ...REAL, isReal: false })).toBe(""));

  it("gives the same however the bytes are cut", async () => {
    const bytes = Buffer.from(REPLY);
    await fc.assert(
      fc.asyncProperty(fc.array(fc.nat(bytes.length)), async (cuts) => {
        const ends = [...cuts.toSorted((a, b) => a - b), bytes.length];
        expect(await filtered(ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end)))).toBe(WHOLE);
      }),
    );
  });

  it("drops another tenant's sample whatever that tenant puts in a label", async () => {
    const pieces = fc.array(fc.oneof(fc.constantFrom(OURS, '"', "\\", "\n", "} 1", ",", 'namespace=""'), fc.string()));
    await fc.assert(
      fc.asyncProperty(pieces, async (value) => {
        const escaped = value.join("").replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
        expect(await filtered(`cpu{image="${escaped}",namespace="team-b",pod="p"} 1\n`)).toBe("");
      }),
      { numRuns: 500 },
    );
  });

  it("lets no damaged line tell of another tenant, or of the host's names", async () => {
    const lines = `# HELP cpu x\ncpu{${OURS}} 1\ncpu{namespace="other",pod="secret"} 2\ncpu{pod="secret",namespace="team-a"} 3\n`;
    const damage = fc.tuple(
      fc.nat(lines.length),
      fc.nat(3),
      fc.constantFrom("", '"', "\\", ",", "{", "}", " ", "=", "\0", "\r", "\n"),
    );
    const property = fc.asyncProperty(fc.array(damage, { maxLength: 4 }), async (damages) => {
      const input = damages.reduce(
        (whole, [at, length, piece]) => whole.slice(0, at) + piece + whole.slice(at + length),
        lines,
      );
      const samples = (await filtered(input)).split("\n").filter((line) => !line.startsWith("#"));
      expect(samples.join()).not.toMatch(/secret|other|team-a|-x-/);
    });
    await fc.assert(property, { numRuns: 2000 });
  });

  it("fails on a line without end", () =>
    expect(filtered("x".repeat(2 ** 20 + 1))).rejects.toThrow("longer than 1 MiB"));
});

describe("a summary", () => {
  const volume = [
    { name: "scratch", usedBytes: 1 },
    { name: "data", pvcRef: { namespace: "team-a", name: CLAIM } },
    { name: "unknown", pvcRef: { namespace: "team-a", name: "data-vc-0" } },
  ];
  const summary = {
    node: {
      nodeName: "n1",
      cpu: { usageNanoCores: 5 },
      systemContainers: [{ name: "kubelet" }],
      network: { name: "eth0", rxBytes: 1, interfaces: [{ name: "cali-other" }] },
    },
    pods: [
      { podRef: { namespace: "team-a", name: POD, uid: HOST_UID }, cpu: { usageNanoCores: 2 }, volume },
      { podRef: { namespace: "team-b", name: POD } },
      { podRef: { namespace: "team-a", name: "vc-0" } },
    ],
  };

  it("has the tenant's pods and claims under its own names, and none of the whole node's figures", () => {
    expect(filterSummary(summary, names)).toEqual({
      node: { nodeName: "n1" },
      pods: [
        {
          podRef: { namespace: "dev", name: "web", uid: TENANT_UID },
          cpu: { usageNanoCores: 2 },
          volume: [volume[0], { name: "data", pvcRef: { namespace: "dev", name: "data" } }],
        },
      ],
    });
  });
});
