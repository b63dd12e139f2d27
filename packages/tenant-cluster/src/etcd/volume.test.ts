import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { DataVolume } from "./volume.ts";

async function createVolume(...folders: string[]) {
  const root = mkdtempSync(join(tmpdir(), "volume-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const volume = new DataVolume(root);
  for (const folder of folders) {
    mkdirSync(join(root, folder, "member/wal"), { recursive: true });
    writeFileSync(join(root, folder, "member/wal/0.wal"), "");
    await volume.setOwner({ keys: folder, restoreId: 0 }, join(root, folder));
  }
  return { volume, list: () => readdirSync(root).sort() };
}

it("counts neither an owner alone as data, nor a half-made folder as staged", async () => {
  const { volume } = await createVolume("staged-7", "staged-8.partial");
  await volume.setOwner({ keys: "a", restoreId: 0 });
  expect(await volume.read()).toEqual({ hasData: false, owner: { keys: "a", restoreId: 0 }, stagedIds: [7] });
});

it.each([
  ["removes data that a backup holds", ["data"], true, ["data"]],
  ["keeps data that none holds", ["data"], false, ["data", "replaced"]],
  ["keeps it also when it is run again after a kill", ["replaced"], false, ["data", "replaced"]],
])("a restore %s", async (_, before, isBackedUp, after) => {
  const { volume, list } = await createVolume(...before, "staged-7");
  await volume.activateStaged(7, { isBackedUp });
  expect([list(), (await volume.read()).owner?.keys]).toEqual([after, "staged-7"]);
});

it("a new restore leaves a committed one staged", async () => {
  const { volume, list } = await createVolume("data", "staged-6", "staged-7", "staged-8.partial");
  await volume.clearStaged(7);
  expect(list()).toEqual(["data", "staged-7"]);
});
