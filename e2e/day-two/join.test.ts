// One real machine meets one cause after another, and joins when they are gone. So no check has stopped its join.
import { AutoNodesEnvironment, BUSYBOX_IMAGE, type RealMachine, until } from "@nodeyard/lab";
import { issueCertificate } from "@nodeyard/service";
import { ConfigMaps } from "@nodeyard/types";
import { beforeEach, describe, expect, it } from "vitest";
import { poolsConfig, small } from "../support/auto-nodes.ts";
import { nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";
import { scrape, sumSamples } from "../support/monitoring.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";

const lab = await labForFile(bestTier.tier);
const env = await AutoNodesEnvironment.start(lab);
const { cloud, host, tenant } = env;
beforeEach(requireRealMachines);

/** The API server's certificate has this name. The machine has no DNS server. */
const NAME = "kubernetes.default.svc";
const [address, port] = tenant.joinPoint.endpoint.split(":") as [string, string];
/** Nothing listens there, in the machine. */
const IMAGE = "127.0.0.1:5999/pause:3";
const DAY = 86_400_000;

await env.applyProvider("broken", [small]);
// With no pod network the node is never Ready, like one whose CNI's pod cannot start.
const withoutNetwork = `sed -i 's/, conf_template = "[^"]*"//' /etc/containerd/config.toml`;
const joinNode = { preJoinCommands: [withoutNetwork], containerd: { pauseImage: IMAGE } };
await env.startShim(poolsConfig({ broken: {} }, { join: { endpoint: `${NAME}:${port}` } }, { joinNode }));
await env.deploy("broken");
const machine = await until("a machine", () => [...cloud.machines.values()].find(({ guest }) => guest));
const guest = machine.guest as RealMachine;

/** An API server whose clock is two days ahead, so that to the machine its own clock is behind. */
const SERVER_AHEAD = `import http.server, ssl, time
class Handler(http.server.BaseHTTPRequestHandler):
    def date_time_string(self, _=None): return super().date_time_string(time.time() + 2 * 86400)
    def do_GET(self):
        body = open("/root/cluster-info", "rb").read()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)
server = http.server.ThreadingHTTPServer(("127.0.0.1", ${port}), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/root/server.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()`;

const writeFile = (path: string, text: string) => guest.exec("sh", "-c", 'printf %s "$1" >"$0"', path, text);
const resolveTo = (ip: string) => writeFile("/etc/hosts", `127.0.0.1 localhost ${guest.name}\n${ip} ${NAME}\n`);

const readLogs = async () => (await nodeyard(["logs", guest.name, `--kubeconfig=${host.kubeconfig}`])).out;

async function expectFailure(step: string, reason: string, text: string) {
  await expect
    .poll(async () => (await env.listClaims("broken"))[0]?.status?.joinFailure, { timeout: 90_000 })
    .toEqual({ step, reason, message: expect.stringContaining(text) });
  await expect.poll(readLogs).toMatch(new RegExp(`^Join: +failed at the step ${step}: ${reason}: .*${text}`, "m"));
}

describe("the join script names, while kubeadm still tries,", () => {
  it("a name that does not resolve, which explain, status and the metrics then show", async () => {
    await expectFailure("join", "DnsFailed", `the endpoint ${NAME}:${port}`);
    const ask = (...args: string[]) => nodeyardJson([...args, `--kubeconfig=${host.kubeconfig}`]);
    await expect
      .poll(() => ask("explain", "deployment/broken", `--tenant-kubeconfig=${tenant.kubeconfig}`), { interval: 1000 })
      .toMatchObject({ reason: "JoinFailed", cause: expect.stringContaining("DnsFailed") });
    expect((await ask("status")).problems).toContainEqual(
      expect.objectContaining({ reason: "JoinFailed", message: expect.stringContaining("DnsFailed") }),
    );
    await expect
      .poll(async () =>
        sumSamples((await scrape(env.shim!)).samples, "nodeyard_pool_failing_joins", { pool: "broken" }),
      )
      .toBe(1);
  });

  it("an endpoint that cannot be reached", async () => {
    await resolveTo("127.0.0.1");
    await expectFailure("join", "EndpointUnreachable", `cannot reach the endpoint ${NAME}:${port}`);
  });

  it("a clock by which the cluster's certificate is not yet valid", async () => {
    const dates = { now: new Date(Date.now() + DAY), expires: new Date(Date.now() + 9 * DAY) };
    const { cert, key } = await issueCertificate(tenant.authority, { commonName: "api", names: [NAME], ...dates });
    const info = await tenant.client.get(ConfigMaps, { namespace: "kube-public", name: "cluster-info" });
    await Promise.all([
      writeFile("/root/server.pem", cert + key),
      writeFile("/root/cluster-info", JSON.stringify(info)),
    ]);
    await guest.exec("systemd-run", "--unit=ahead", "python3", "-c", SERVER_AHEAD);
    await expectFailure("join", "ClockWrong", "this machine's clock shows");
  });
});

describe("once those are gone", () => {
  it("the same run joins, and names the registry of the sandbox image", async () => {
    await resolveTo(address);
    await guest.exec("systemctl", "stop", "ahead");
    await expect.poll(() => env.listNodes("broken"), { timeout: 90_000 }).toHaveLength(1);
    await expectFailure("registry", "RegistryFailed", `cannot pull the sandbox image ${IMAGE}`);
  });

  it("a second run finds the image once the machine has it, and no run has printed the token", async () => {
    await guest.exec("ctr", "--namespace=k8s.io", "images", "tag", BUSYBOX_IMAGE, IMAGE);
    const runAgain = () => guest.exec("sh", "-c", `exec 2>&1; ${machine.join.script}`);
    await expect.poll(runAgain).toBe("nodeyard: step registry\nnodeyard: joined\n");
    const [, secret] = /token: \w{6}\.(\w{16})/.exec(machine.join.userdata)!;
    expect(await guest.readConsole!()).not.toContain(secret);
  });
});
