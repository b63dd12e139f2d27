import type { Client } from "@nodeyard/kube";
import { VirtualMachines } from "@nodeyard/types";
import { describe, it } from "vitest";
import type { offerOne } from "../support/vm-provider.ts";

/** It runs in kubevirt.test.ts, to share its cluster. */
export function describeVanishedVms(client: Client, offer: () => ReturnType<typeof offerOne>) {
  describe.concurrent("a VM whose node is not Ready", () => {
    it("fails once it has stayed off", async ({ expect }) => {
      const machine = await (await offer()).running();
      await machine.setNotReady();
      await client.patch(VirtualMachines, machine.ref, { spec: { runStrategy: "Halted" } });
      await expect.poll(machine.status).toMatchObject({ phase: "Failed", reason: "MachineStopped" });
    });

    it("is lost once it is deleted", async ({ expect }) => {
      const machine = await (await offer()).running();
      await machine.setNotReady();
      await client.delete(VirtualMachines, machine.ref);
      await expect.poll(machine.status).toMatchObject({ phase: "Failed", reason: "MachineLost" });
    });
  });
}
