import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http2";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { CHECK_REGISTRY } from "./registry-check.ts";
import { createRoot, runScript } from "./test-shell.ts";

const IMAGE = "r.example/pause:3.10";
const REFUSED = `failed to pull and unpack image "${IMAGE}": failed to resolve reference "${IMAGE}": connection refused`;
const [STEP, JOINED] = ["nodeyard: step registry", "nodeyard: joined"];
const FAILED = `nodeyard: failed at registry: RegistryFailed: containerd cannot pull the sandbox image ${IMAGE}, so no pod can start. Check the registry, its mirrors and join.proxy (connection refused).`;

/** containerd's image service, whose first pulls fail. e2e/day-two/join.test.ts has the real one. */
async function serveImages(directory: string, { isPresent = false, failures = 0 }) {
  const calls: string[] = [];
  const server = createServer((request, response) => {
    void buffer(request).then((body) => {
      const method = request.url.replace("/runtime.v1.ImageService/", "");
      calls.push(`${method} ${body.toString("latin1")}`);
      if (method === "PullImage" && failures-- > 0)
        return response.writeHead(200, { "grpc-status": 2, "grpc-message": REFUSED }).end();
      response.addTrailers({ "grpc-status": 0, "grpc-message": "" });
      return response.end(Buffer.from(isPresent ? [0, 0, 0, 0, 2, 10, 0] : [0, 0, 0, 0, 0]));
    });
  });
  mkdirSync(directory, { recursive: true });
  await once(server.listen(join(directory, "containerd.sock")), "listening");
  onTestFinished(() => void server.close());
  return calls;
}

const dump = (line: string) => `containerd() { echo '  sandboxer = "podsandbox"'; echo "  ${line}"; }`;
const V1 = dump(`sandbox_image = \\"${IMAGE}\\"`);

it.for<[string, string, Parameters<typeof serveImages>[1], string[], number]>([
  ["is in the image costs no pull", V1, { isPresent: true }, [STEP, JOINED], 0],
  ["can be pulled is", V1, {}, [STEP, JOINED], 1],
  ["cannot be pulled is named", V1, { failures: 9 }, [STEP, FAILED], 3],
  ["containerd 2 cannot pull is named", dump(`sandbox = '${IMAGE}'`), { failures: 9 }, [STEP, FAILED], 3],
  ["can be pulled a little later is no failure", V1, { failures: 1 }, [STEP, FAILED, STEP, JOINED], 2],
  ["is not known is not checked", dump(""), { failures: 9 }, [STEP, JOINED], 0],
  ["there is no curl for is not checked", `${V1}; has() { false; }`, { failures: 9 }, [STEP, JOINED], 0],
])("a sandbox image that %s", async ([, machine, registry, lines, pulls]) => {
  const root = createRoot();
  const calls = await serveImages(join(root, "run/containerd"), registry);
  expect(await runScript([machine, CHECK_REGISTRY], { root })).toEqual({ status: 0, lines });
  expect(calls.filter((call) => call === `PullImage \0\0\0\0\x18\n\x16\n\x14${IMAGE}`)).toHaveLength(pulls);
});

it("blames no registry if containerd does not answer", async () => {
  expect(await runScript([V1, CHECK_REGISTRY])).toEqual({ status: 0, lines: [STEP, JOINED] });
});

it.each(["k3s", "rke2"])("asks the containerd that is built into %s", async (method) => {
  const root = createRoot();
  await serveImages(join(root, "run/k3s/containerd"), { failures: 9 });
  const directory = join(root, `var/lib/rancher/${method}/agent/etc/containerd`);
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, "config.toml"), `  sandbox = "${IMAGE}"\n`);
  expect((await runScript([CHECK_REGISTRY], { root, config: { join: { method } } })).lines).toEqual([STEP, FAILED]);
});
