import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { chooseNodeName, NODE_NAME, readNodeName } from "./node-name.ts";
import { createRoot, runScript } from "./test-shell.ts";

const GCE = "Google Compute Engine";

/** Resolves with the name as the join reads it, and as another script does. */
async function choose(
  product: string | undefined,
  hostName: string,
  { root = createRoot(), isContainer = false } = {},
) {
  mkdirSync(join(root, "sys/class/dmi/id"), { recursive: true });
  if (product) writeFileSync(join(root, "sys/class/dmi/id/product_name"), `${product}\n`);
  writeFileSync(join(root, "systemd-detect-virt"), `#!/bin/sh\n${isContainer}\n`, { mode: 0o755 });
  const commands = [
    `state=/var/lib/nodeyard/m PATH=${root}:$PATH`,
    `uname() { echo '${hostName}'; }`,
    `choose() {\n${chooseNodeName("m").join("\n")}\n}`,
    `choose; echo ${NODE_NAME} ${readNodeName("m")} >&2`,
  ];
  const underRoot = commands.map((each) => each.replaceAll(/\/(var\/lib|sys)\//g, `${root}$&`));
  return (await runScript(underRoot, { root })).lines.join();
}

it.each([
  [GCE, "team-1a2b3c4d-001", "team-1a2b3c4d-001"],
  [GCE, "team-1a2b3c4d-001.us-east1-b.c.project.internal", "team-1a2b3c4d-001"],
  [GCE, "localhost.localdomain", "m"],
  [GCE, "(none)", "m"],
  ["t3.small", "ip-10-0-0-1", "m"],
  [undefined, "host", "m"],
])("on the product %s, the host %s registers as %s", async (product, hostName, name) => {
  expect(await choose(product, hostName)).toBe(`${name} ${name}`);
});

it("a container on a host of GCE registers under its claim's name", async () => {
  expect(await choose(GCE, "pod", { isContainer: true })).toBe("m m");
});

it("a join that is resumed keeps its name", async () => {
  const root = createRoot();
  await choose(GCE, "first", { root });
  expect(await choose(GCE, "second", { root })).toBe("first first");
});

it("a machine that has made no choice has its claim's name", async () => {
  const root = createRoot();
  const word = readNodeName("m").replace("/var/lib/", `${root}$&`);
  expect((await runScript([`echo ${word} >&2`], { root })).lines).toEqual(["m"]);
});
