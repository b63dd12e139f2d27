import { once } from "node:events";
import { connect, createServer } from "node:net";
import { installWebhook } from "@nodeyard/lab";
import { getErrorMessage } from "@nodeyard/types";
import { expect, it, onTestFinished } from "vitest";
import { labForFile } from "../support/lab.ts";
import { admit, buildPod } from "../support/placement.ts";

const lab = await labForFile();
const host = await lab.addCluster("host", { kind: "api-only" });
await host.addNamespace("team-a");
const release = await installWebhook(lab, host, { nodeSelector: "pool=a", namespaces: ["team-a"] });

/** Like a Service: a new connection goes to the endpoint of the moment, and an open one stays where it is. */
async function forward(port: number, endpoint: () => number): Promise<void> {
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: endpoint(), noDelay: true });
    near.pipe(far).pipe(near);
    for (const side of [near, far]) side.on("error", () => [near, far].forEach((each) => each.destroy()));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
}

it("a replica that stops fails no call on the connections that the API server still has to it", async () => {
  const start = async () => release.start({ port: await lab.port() });
  let current = await start();
  await forward((await release.options()).port!, () => current.port);
  const outcome = () => admit(host, buildPod("team-a")).then(({ spec }) => spec?.nodeSelector?.pool, getErrorMessage);
  await expect.poll(outcome).toBe("a");

  const outcomes = new Set();
  for (let round = 0; round < 2; round++) {
    const [old, next] = [current, await start()];
    let isStopped = false;
    const callers = Array.from({ length: 16 }, async () => {
      while (!isStopped) outcomes.add(await outcome());
    });
    await Promise.all(Array.from({ length: 16 }, outcome));
    current = next;
    const status = await old.stop();
    isStopped = true;
    await Promise.all(callers);
    expect(status).toBe(0);
  }
  expect([...outcomes]).toEqual(["a"]);
});
