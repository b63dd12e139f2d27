import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import { basename, join } from "node:path";
import { expect, it } from "vitest";
import { type Download, finishDownload, startDownload, testVersionMissing } from "./downloads.ts";
import { buildKubeadmPlan } from "./kubeadm.ts";
import { buildJoinOptions, createRoot, listen, runScript, startScript } from "./test-shell.ts";

const computeSum = (text: string) => createHash("sha256").update(text).digest("hex");
/** A program's content is its name. */
const publish = (file: string) => (file.endsWith(".sum") ? computeSum(basename(file, ".sum")) : file);

type Answer = (file: string, response: ServerResponse, tries: number) => unknown;
const answerWell: Answer = (file, response) => response.end(publish(file));

async function serveMirror(answer: Answer, install = {}) {
  const requests: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    const file = basename(url);
    requests.push(file);
    answer(file, response, requests.filter((other) => other === file).length);
  });
  const config = { join: { install: { mirror: `http://robot:s3cret@${await listen(server)}`, ...install } } };
  return { requests, config, root: createRoot() };
}

function renderInstall(names: string[]) {
  const downloads = names.map((name): Download => {
    const url = `https://dl.example/${name}`;
    const install = [`mv "$file" installed/${name}`];
    return { name, isMissing: `[ ! -e installed/${name} ]`, url, checksumUrl: `${url}.sum`, install };
  });
  return ["mkdir -p installed", "step install", ...downloads.map(startDownload), ...downloads.map(finishDownload)];
}

const readInstalled = (root: string) =>
  readdirSync(join(root, "installed")).map((name) => readFileSync(join(root, "installed", name), "utf8"));

it("asks for all ten files of a stock image before any has arrived, and keeps each", async () => {
  const held: ServerResponse[] = [];
  const mirror = await serveMirror((_, response) => held.push(response) === 10 && held.map((each) => each.end("x")));
  const { startDownloads } = buildKubeadmPlan(buildJoinOptions(mirror));
  const asStockImage = "arch=amd64; has() { false; }; kubeadm() { false; }; kubelet() { false; }";
  const commands = startDownloads.map((line) => line.replaceAll("-e /", "-e "));
  expect(await runScript([asStockImage, ...commands, "wait"], mirror)).toEqual({ status: 0, lines: [] });
  expect(readdirSync(mirror.root).filter((name) => name.endsWith(".whole"))).toHaveLength(10);
});

it("downloads each missing file once, and neither a program that is there nor a checksum that is pinned", async () => {
  const mirror = await serveMirror(answerWell, { checksums: { "https://dl.example/c": computeSum("c") } });
  const result = await runScript(
    ["mkdir installed; printf own >installed/b", ...renderInstall(["a", "b", "c"])],
    mirror,
  );
  expect(result).toEqual({ status: 0, lines: ["nodeyard: step install"] });
  expect([readInstalled(mirror.root), mirror.requests.sort()]).toEqual([
    ["a", "own", "c"],
    ["a", "a.sum", "c"],
  ]);
});

it.each<[string, Answer]>([
  ["refuses", (_, response) => response.writeHead(429).end()],
  ["cuts off", (_, response) => response.writeHead(200, { "content-length": 99 }).write("x", () => response.destroy())],
])("downloads again what the mirror %s at first, and reports no failure", async (_, fail) => {
  const mirror = await serveMirror((file, response, tries) => (tries === 1 ? fail : answerWell)(file, response, tries));
  expect(await runScript(renderInstall(["a", "b"]), mirror)).toEqual({ status: 0, lines: ["nodeyard: step install"] });
  expect(readInstalled(mirror.root)).toEqual(["a", "b"]);
});

it("ends with the failure of a missing file, without the mirror's password, though a later file arrives", async () => {
  const mirror = await serveMirror((file, response) => response.writeHead(file === "a" ? 404 : 200).end(publish(file)));
  const { status, lines } = await runScript(renderInstall(["a", "b"]), mirror);
  const failure = expect.stringMatching(/^nodeyard: failed at install: DownloadFailed: .*dl\.example\/a\. .*404/);
  expect([status, lines, readInstalled(mirror.root)]).toEqual([1, ["nodeyard: step install", failure, failure], []]);
  expect(lines.join()).not.toContain("s3cret");
});

it("reports a wrong checksum at once, installs nothing more, and exits after its other downloads", async () => {
  let held: ServerResponse | undefined;
  const mirror = await serveMirror((file, response) =>
    file === "b" ? (held = response) : response.end(file === "a" ? "tampered" : publish(file)),
  );
  // The join runs in a subshell, so that the script can look at what is there when that has exited.
  const commands = ["set +e; (set -e; trap finish EXIT", ...renderInstall(["a", "b"]), ")", "echo $? *.whole >result"];
  const script = startScript(commands, mirror);
  await expect.poll(() => held && script.lines().at(-1)).toMatch(/failed at install: ChecksumMismatch: \S+\/a /);
  held?.end("b");
  await script.status;
  expect(readFileSync(join(mirror.root, "result"), "utf8")).toBe("1 b.sum.whole b.whole\n");
  expect(readInstalled(mirror.root)).toEqual([]);
});

it("keeps an image's program if the job that looked for it was killed", async () => {
  const mirror = await serveMirror(answerWell);
  const commands = renderInstall(["a"]).toSpliced(-1, 0, "sh -c 'kill -9 $$' & job_a=$!");
  const { status } = await runScript(["mkdir installed; printf own >installed/a", ...commands], mirror);
  expect([status, readInstalled(mirror.root), mirror.requests]).toEqual([0, ["own"], []]);
});

it.each([
  ["echo Kubernetes v1.3.7", false],
  ["echo Kubernetes v1.34.0", true],
  ["false", true],
])("with the output of `%s`, v1.3 is missing: %s", (command, expected) => {
  expect(spawnSync("sh", ["-c", testVersionMissing(command, "v1.3")]).status === 0).toBe(expected);
});
