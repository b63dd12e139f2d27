import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { createServer as createTcpServer } from "node:net";
import { dirname, join } from "node:path";
import { generateKeys, issueAuthority, issueCertificate } from "@nodeyard/service";
import { describe, expect, it } from "vitest";
import { START_WATCHED_JOIN } from "./checks.ts";
import { type Discovery, parseAgentDiscovery, parseKubeadmDiscovery } from "./discovery.ts";
import { createRoot, listen, runScript, startScript, TOKEN, UNKNOWN_HOST } from "./test-shell.ts";

const DAY = 86_400_000;
const inDays = (days: number) => new Date(Date.now() + days * DAY);
const issueCa = (commonName: string) => issueAuthority({ commonName, now: inDays(-30), expires: inDays(30) });
const [ca, otherCa, keys] = await Promise.all([issueCa("ours"), issueCa("other"), generateKeys()]);

function buildClusterInfo(cert: string) {
  const authority = Buffer.from(cert).toString("base64");
  const kubeconfig = `clusters:\n- cluster:\n    certificate-authority-data: ${authority}\n    server: https://a:1\n`;
  return { metadata: { name: "cluster-info" }, data: { kubeconfig } };
}

interface Cluster {
  published?: typeof ca;
  signer?: typeof ca;
  name?: string;
  /** In days from now. */
  validFrom?: number;
  validUntil?: number;
  clock?: number;
  knowsToken?: boolean;
  status?: number;
}

/** Answers as an API server does, and as the supervisor of k3s or RKE2. */
async function serve(cluster: Cluster = {}) {
  const { published = ca, signer = published, name = "127.0.0.1", validFrom = -1, validUntil = 20 } = cluster;
  const dates = { now: inDays(validFrom), expires: inDays(validUntil) };
  const pair = await issueCertificate(signer, { commonName: "api", names: [name], keys, ...dates });
  const tokens: string[] = [];
  const server = createServer(pair, ({ url = "", headers: { authorization } }, response) => {
    const { clock = 0, knowsToken = true, status } = cluster;
    if (authorization) tokens.push(authorization);
    response.setHeader("date", inDays(clock).toUTCString());
    const { metadata, data } = buildClusterInfo(published.cert);
    const signature = { [`jws-kubeconfig-${knowsToken ? "abcdef" : "uvwxyz"}`]: "e30..c2ln" };
    if (status) response.writeHead(status).end();
    else if (url === "/cacerts") response.end(published.cert);
    else if (url.endsWith("/cluster-info")) response.end(JSON.stringify({ metadata, data: { ...data, ...signature } }));
    else response.writeHead(knowsToken && authorization === `Bearer ${TOKEN}` ? 200 : 401).end();
  });
  return { endpoint: await listen(server), tokens };
}

async function findClosedPort() {
  const server = createTcpServer();
  const endpoint = await listen(server);
  server.close();
  return endpoint;
}

function buildMachine(method: string, endpoint: string, files: Record<string, string> = {}) {
  const rootCa = { metadata: { name: "kube-root-ca.crt" }, data: { "ca.crt": ca.cert } };
  const { caHashes } = (
    method === "kubeadm"
      ? parseKubeadmDiscovery(buildClusterInfo(ca.cert))
      : parseAgentDiscovery({ method, endpoint }, rootCa, undefined)
  ) as Discovery;
  const root = createRoot();
  const agentConfig = { [`etc/rancher/${method}/config.yaml`]: `token: K10${caHashes[0]}::${TOKEN}\n` };
  for (const [path, content] of Object.entries({ ...agentConfig, ...files })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return { root, endpoint, caHashes, config: { join: { method } } };
}

/** The last line of a join whose program fails. */
async function failJoin(machine: Parameters<typeof runScript>[1], ...before: string[]) {
  const { lines, status } = await runScript([...before, "step join", "(exit 3)"], machine);
  expect([status, lines.length, lines.join().includes(TOKEN.split(".")[1]!)]).toEqual([3, 2, false]);
  return lines[1]!.replace("nodeyard: failed at join: ", "");
}

const without = (program: string) => `has() { [ $1 != ${program} ] && command -v $1 >/dev/null; }`;

describe.each(["kubeadm", "k3s", "rke2"])("a failed join with %s", (method) => {
  const noJournal = "journalctl() { :; }";

  it.each<[Cluster, RegExp]>([
    [{}, /^CommandFailed: a command failed with status 3\. Its output is above this line\.$/],
    [{ clock: 2 }, /^CommandFailed: .* Also, this machine's clock shows \S+Z, and the cluster's \S+Z\.$/],
    [{ status: 503 }, /^EndpointUnreachable: the endpoint 127\S+ answers with HTTP 503/],
    [{ published: otherCa }, /^WrongCa: .* has another CA than the cluster/],
    [{ signer: otherCa }, /^WrongCa: the cluster's CA did not sign/],
    [{ name: "api.example" }, /^WrongCertificateName: the certificate of the endpoint 127/],
    [{ validFrom: 2, clock: 3 }, /^ClockWrong: this machine's clock shows \S+Z, and the cluster's \S+Z, so/],
    [{ validFrom: -9, validUntil: -2, clock: -3 }, /^ClockWrong: /],
    [{ validFrom: -9, validUntil: -2 }, /^CertificateInvalid: .*has expired/],
    [{ knowsToken: false }, /^TokenRefused: /],
  ])("gets the cause (%#) %s", async (cluster, cause) => {
    const { endpoint, tokens } = await serve(cluster);
    expect(await failJoin(buildMachine(method, endpoint), noJournal)).toMatch(cause);
    const isTrusted = /^\^(CommandFailed|TokenRefused)/.test(cause.source);
    expect(tokens).toEqual(method !== "kubeadm" && isTrusted ? [`Bearer ${TOKEN}`] : []);
  });

  it("does not blame a token that was revoked because the node has its certificate", async () => {
    const { endpoint } = await serve({ knowsToken: false });
    const path =
      method === "kubeadm" ? "kubelet/pki/kubelet-client-current.pem" : `rancher/${method}/agent/client-kubelet.crt`;
    const machine = buildMachine(method, endpoint, { [`var/lib/${path}`]: "certificate" });
    expect(await failJoin(machine, noJournal)).toMatch(/^CommandFailed/);
  });
});

it.each([
  ["with curl", ":"],
  ["without curl", without("curl")],
])("tells a closed port from a name that does not resolve, %s", async (_, prepare) => {
  const closed = await findClosedPort();
  const findCause = (endpoint: string) => failJoin(buildMachine("kubeadm", endpoint), prepare);
  expect(await findCause(closed)).toContain(`EndpointUnreachable: this machine cannot reach the endpoint ${closed}.`);
  expect(await findCause(closed.replace("127.0.0.1", "[::ffff:127.0.0.1]"))).toMatch(
    /^EndpointUnreachable: .*connect/i,
  );
  expect(await findCause(`${UNKNOWN_HOST}:6443`)).toMatch(/^DnsFailed: .* the endpoint a+\.invalid:6443/);
  expect(await findCause((await serve()).endpoint)).toMatch(/^CommandFailed/);
});

it("also checks the endpoint that the kubelet will use", async () => {
  const [{ endpoint }, publishedEndpoint] = [await serve(), await findClosedPort()];
  expect(await failJoin({ ...buildMachine("kubeadm", endpoint), publishedEndpoint })).toContain(
    `cannot reach the endpoint ${publishedEndpoint} from cluster-info`,
  );
});

it("names the registry that RKE2 cannot get its programs from", async () => {
  const journal = `journalctl() { echo 'level=fatal msg="failed to get runtime image r.example/rke2-runtime:v1: refused"'; }`;
  expect(await failJoin(buildMachine("rke2", (await serve()).endpoint), journal)).toMatch(
    /^RegistryFailed: .*r\.example\/rke2-runtime/,
  );
});

it("names each cause once while the join runs, withdraws it, and lets the join finish", async () => {
  const cluster: Cluster = { status: 503 };
  const machine = buildMachine("kubeadm", (await serve(cluster)).endpoint);
  const script = startScript([...START_WATCHED_JOIN, "until [ -e finish ]; do sleep; done", "step post-join"], machine);
  await expect.poll(script.lines).toHaveLength(2);
  Object.assign(cluster, { status: undefined, knowsToken: false });
  await expect.poll(() => script.lines().at(-1)).toContain("TokenRefused");
  cluster.knowsToken = true;
  await expect.poll(() => script.lines().at(-1)).toBe("nodeyard: step join");
  writeFileSync(join(machine.root, "finish"), "");
  expect([await script.status, script.lines()]).toEqual([
    0,
    [
      "nodeyard: step join",
      expect.stringMatching(/^nodeyard: failed at join: EndpointUnreachable: /),
      expect.stringMatching(/^nodeyard: failed at join: TokenRefused: /),
      "nodeyard: step join",
      "nodeyard: step post-join",
    ],
  ]);
});

describe("a download", () => {
  const download = (mirror: string, endpoint?: string) =>
    runScript(
      // curl's own retries take half a minute.
      [
        'curl() { command curl "$@" --retry 0 --cacert trusted; }',
        `echo '${ca.cert}' >trusted`,
        "step install",
        "fetch https://dl.example/a https://dl.example/a.sum",
      ],
      { config: { join: { install: { mirror } } }, ...(endpoint && { endpoint }) },
    );

  it("that fails is reported before its retries, without the mirror's password", async () => {
    const { lines, status } = await download(`http://robot:s3cret@${await findClosedPort()}`);
    const failure = expect.stringMatching(/^nodeyard: failed at install: DownloadFailed: .*dl\.example\/a\.sum.*127/);
    expect([status, lines]).toEqual([1, ["nodeyard: step install", failure, failure]]);
    expect(lines.join()).not.toContain("s3cret");
  });

  it("names the clock, if that is why the mirror's certificate is not valid", async () => {
    const { endpoint } = await serve({ validFrom: 2, clock: 3 });
    expect((await download(`https://${endpoint}`, endpoint)).lines.at(-1)).toMatch(/install: ClockWrong: .*mirror/);
  });

  it("names DNS", async () => {
    expect((await download(`http://${UNKNOWN_HOST}`)).lines.at(-1)).toMatch(/install: DnsFailed: .*a+\.invalid/);
  });
});
