// An allocated host, on a cluster that is restored with new UIDs.
import { ConfigMaps, MachineClaims } from "@nodeyard/types";
import { expect, it } from "vitest";
import { backUpAndDelete, forceDelete } from "../support/backup.ts";
import { POLL, setUpRack } from "./rack.ts";

const rack = await setUpRack();
const { client } = rack.host;
const LEDGER = { namespace: "nodeyard", name: "metal-provider-ledger" };

it("a restored claim gets its host back, with or without the host's record, and resets it in the end", async () => {
  await rack.offer();
  const claim = await rack.allocate({ join: { script: "echo joined >>/root/joins" } });
  for (const isRecordRestored of [true, false]) {
    const restoreClaim = await rack.restart(async () => {
      await forceDelete(client, ConfigMaps, LEDGER);
      const restoreRecord = await backUpAndDelete(client, ConfigMaps, (await rack.record())!.metadata);
      if (isRecordRestored) await restoreRecord();
      return backUpAndDelete(client, MachineClaims, { namespace: "claims", name: claim.name });
    });
    const entries = async () => Object.keys((await client.get(ConfigMaps, LEDGER))?.data ?? {});
    await expect.poll(entries, POLL).toEqual(isRecordRestored ? [claim.uid] : []);
    await restoreClaim!();
    await expect.poll(claim.status, POLL).toMatchObject({ phase: "Available", reason: "Lent" });
    expect(await entries()).toEqual([claim.uid]);
  }
  expect((await rack.machine.exec("cat", "/root/joins")).trim()).toBe("joined");
  await rack.deleteAndWait(claim);
  await rack.waitUntilFree();
  expect(await rack.machine.exec("sh", "-c", "cat /var/lib/nodeyard/loan 2>/dev/null || true")).toBe("");
});
