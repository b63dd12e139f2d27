import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { NameLookup } from "../host/name-mapping.ts";
import { createMetricsFilter } from "./metrics.ts";

const [HOST_UID, TENANT_UID] = ["11111111-2222-3333-4444-555555555555", "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"];
const [POD, CLAIM] = ["web-x-dev-x-vc", "data-x-dev-x-vc"];
const createLookup = (host: string, name: string) => (hostName: string) =>
  hostName === host
    ? { host: { name: host, uid: HOST_UID }, tenant: { namespace: "dev", name, uid: TENANT_UID } }
    : undefined;
const names: NameLookup = {
  hostNamespace: "team-a",
  findPod: createLookup(POD, "web"),
  findClaim: createLookup(CLAIM, "data"),
};

const REAL = { isReal: true, runningPods: 2 };

function runFilter(input: string | Buffer[], node: { isReal: boolean; runningPods: number } | null = REAL) {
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
  ])("turns %s into the tenant's names", async (line, expected) => expect(await runFilter(line)).toBe(`${expected}\n`));

  it.each([
    ["another tenant's pod of the same name", `cpu{namespace="team-b",pod="${POD}"} 1`],
    ["a namespace that only starts like the tenant's", `cpu{namespace="team-a2",pod="${POD}"} 1`],
    ["the vCluster's control plane", `cpu{namespace="team-a",pod="vc-0"} 1`],
    ["a namespace alone", `quota{namespace="team-a"} 1`],
    ["someone else's claim", `used{${OURS},persistentvolumeclaim="data-vc-0"} 1`],
    ["a pod's cgroup without its name", `cpu{id="/kubepods/pod${HOST_UID}",namespace="",pod=""} 1`],
    ["a mount path on the whole node", `fs{device="/var/lib/kubelet/pods/x",id="/"} 1`],
    ["a label that it does not know", `pulls{image_name="secret-project"} 1`],
    ["a value that looks like labels", `cpu{image="x\\",${OURS.replaceAll('"', '\\"')}",namespace="team-b",pod="p"} 1`],
    ["the whole node's CPU", "node_cpu_usage_seconds_total 6.8 1700000000000"],
    ["the root cgroup", `container_memory_rss{container="",id="/",namespace="",pod=""} 1`],
    ["all tenants' containers", `kubelet_running_containers{container_state="running"} 9`],
    ["a counter of all tenants' pods", "kubelet_started_pods_total 9"],
    ["a repeated label", `cpu{${OURS},pod="other"} 1`],
    ["an exemplar", `cpu{${OURS}} 1 # {pod="other"} 1`],
    ["a comment", "# other-tenant"],
  ])("drops %s", async (_, line) => expect(await runFilter(line)).toBe(""));

  it.each([
    ["a label whose name ends in namespace", 'container_label_namespace="dev"'],
    ["a value that ends in namespace=", 'device="/mnt/namespace="'],
    ["a value that ends in a whole label's name", 'device="/mnt/a,namespace="'],
  ])("keeps the tenant's sample that has %s", async (_, label) => {
    expect(await runFilter(`cpu{${label},${OURS}} 1`)).toBe(`cpu{${label},namespace="dev",pod="web"} 1\n`);
    expect(await runFilter(`cpu{${label},namespace="team-b",pod="${POD}"} 1`)).toBe("");
  });

  it("keeps a HELP line that quotes a namespace label", async () => {
    const help = '# HELP cpu Query it as cpu{namespace="x"}.\n';
    expect(await runFilter(`${help}cpu{${OURS}} 1`)).toBe(`${help}cpu{namespace="dev",pod="web"} 1\n`);
  });

  it("does not mistake a node-level sample for a pod's because of a label's value", async () => {
    expect(await runFilter('load{namespace="",mode="a,namespace=",node="n1"} 9')).toBe("");
  });

  const RESPONSE = [
    ["# HELP foreign Only theirs.", "# TYPE foreign gauge", `foreign{namespace="team-b",pod="p"} 1`],
    ["# HELP cpu Time in µs.", "# TYPE cpu counter", `cpu{namespace="team-b",pod="p"} 1`, `cpu{${OURS}} 2`],
    [`cpu{id="/",namespace="",pod=""} 3`, "# TYPE scrape_error gauge", "scrape_error 0", ""],
  ]
    .flat()
    .join("\n");
  const OWN = `# HELP cpu Time in µs.\n# TYPE cpu counter\ncpu{namespace="dev",pod="web"} 2\n`;
  const WHOLE = `${OWN}# TYPE scrape_error gauge\nscrape_error 0\n`;

  it("keeps only the HELP and TYPE of families that have a sample", async () =>
    expect(await runFilter(RESPONSE)).toBe(WHOLE));

  it("can leave out the node's totals", async () => expect(await runFilter(RESPONSE, null)).toBe(OWN));

  it("does not give a fake node's real size", async () =>
    expect(await runFilter("machine_memory_bytes 8", { ...REAL, isReal: false })).toBe(""));

  it("gives the same output however the bytes are chunked", async () => {
    const bytes = Buffer.from(RESPONSE);
    await fc.assert(
      fc.asyncProperty(fc.array(fc.nat(bytes.length)), async (cuts) => {
        const ends = [...cuts.toSorted((a, b) => a - b), bytes.length];
        expect(await runFilter(ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end)))).toBe(WHOLE);
      }),
      { numRuns: 100 },
    );
  });

  it("drops another tenant's sample whatever that tenant puts in a label", async () => {
    const pieces = fc.array(fc.oneof(fc.constantFrom(OURS, '"', "\\", "\n", "} 1", ",", 'namespace=""'), fc.string()));
    await fc.assert(
      fc.asyncProperty(pieces, async (value) => {
        const escaped = value.join("").replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
        expect(await runFilter(`cpu{image="${escaped}",namespace="team-b",pod="p"} 1\n`)).toBe("");
      }),
    );
  });

  it("lets no corrupted line reveal another tenant, or the host's names", async () => {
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
      const samples = (await runFilter(input)).split("\n").filter((line) => !line.startsWith("#"));
      expect(samples.join()).not.toMatch(/secret|other|team-a|-x-/);
    });
    await fc.assert(property, { numRuns: 1000 });
  });

  it("fails on an endless line", () => expect(runFilter("x".repeat(2 ** 20 + 1))).rejects.toThrow("longer than 1 MiB"));
});

describe("for any response", () => {
  const piece = fc.constantFrom(
    "x",
    "é",
    '"',
    "\\",
    "\n",
    ",",
    "{",
    "} 1",
    "#",
    "namespace=",
    'namespace="team-b"',
    OURS,
  );
  const value = fc
    .array(piece, { maxLength: 4 })
    .map((pieces) => pieces.join("").replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n"));
  const label = fc.tuple(fc.constantFrom("device", "image", "exported_namespace", "pod_namespace"), value);
  const sample = fc.record({
    namespace: fc.constantFrom<string>("team-a", "team-a", "team-b", "team-a2", "team", ""),
    pod: fc.constantFrom<string>(POD, POD, "other", ""),
    extra: fc.uniqueArray(label, { selector: ([name]) => name, maxLength: 3 }),
    /** How many of the extra labels come before the namespace. */
    position: fc.nat(3),
  });
  type Sample = typeof sample extends fc.Arbitrary<infer T> ? T : never;

  function format({ namespace, pod, extra, position }: Sample, index: number): string {
    const labels = [...extra.slice(0, position), ["namespace", namespace], ["pod", pod], ...extra.slice(position)];
    return `cpu{${labels.map(([name, text]) => `${name}="${text}"`).join(",")}} ${index}\n`;
  }

  it("exactly the tenant's samples pass, with their other labels intact, however the bytes are chunked", async () => {
    const property = fc.asyncProperty(fc.array(sample), fc.array(fc.nat()), async (samples, cuts) => {
      const bytes = Buffer.from(samples.map(format).join(""));
      const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).toSorted((a, b) => a - b), bytes.length];
      const expected = samples.map((each, index) =>
        each.namespace === "team-a" && each.pod === POD ? format({ ...each, namespace: "dev", pod: "web" }, index) : "",
      );
      expect(await runFilter(ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end)))).toBe(
        expected.join(""),
      );
    });
    await fc.assert(property);
  });
});

describe("a line that resembles the one that came next before", () => {
  const [FIRST, SECOND] = [`{cpu="0",${OURS}}`, `{cpu="1",${OURS}}`];
  const EARLIER = `a${FIRST} 1\na${SECOND} 2\nb${FIRST} 3\n`;

  it.each([
    ["the same", `b${SECOND} 4 17`],
    ["another name", `c${SECOND} 4`],
    ["a malformed name", `-${SECOND} 4`],
    ["other labels of the same length", `b${SECOND.replace("1", "2")} 4`],
    ["another tenant's labels of the same length", `b${SECOND.replace("team-a", "team-b")} 4`],
    ["an exemplar", `b${SECOND} 4 # {pod="other"} 1`],
    ["no value", `b${SECOND}`],
    ["a header before it", `# TYPE b gauge\nb${SECOND} 4`],
  ])("is filtered as it would be alone: %s", async (_, line) => {
    expect(await runFilter(`${EARLIER}${line}\n`)).toBe((await runFilter(EARLIER)) + (await runFilter(line)));
  });

  it("is dropped if it is about the node, and its family is not for the tenant", async () => {
    const earlier = `a${FIRST} 1\nscrape_error{node="n"} 0\nb${FIRST} 3\n`;
    expect(await runFilter(`${earlier}b{node="n"} 9\n`)).toBe(await runFilter(earlier));
  });
});

it("filters more distinct label sets than it caches", async () => {
  const format = (labels: string) =>
    Array.from({ length: 5000 }, (_, i) => `cpu{cpu="${i}",${labels}} 1\n`)
      .join("")
      .repeat(2);
  expect(await runFilter(format(OURS))).toBe(format('namespace="dev",pod="web"'));
});
