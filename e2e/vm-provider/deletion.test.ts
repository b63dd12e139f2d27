import { installUpstream } from "@nodeyard/lab";
import { getOwnerLabels, type Machine } from "@nodeyard/provider";
import { VirtualMachineInstances, VirtualMachines } from "@nodeyard/types";
import { expect, it } from "vitest";
import { destroy } from "../../packages/vm-provider/src/machine/destroy.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const { client } = await lab.addCluster("kubevirt", { kind: "api-only" });
await installUpstream(client, { withStatus: [VirtualMachines], without: [VirtualMachineInstances] });

/** Whether a VM went although a controller had put its finalizer on it, and so would go on to start it. */
async function losesFinalizer(name: string): Promise<boolean> {
  const ref = { namespace: "default", name };
  const machine = { claim: { metadata: { ...ref, uid: name } }, location: ref } as unknown as Machine;
  const spec = { template: { spec: { domain: { devices: {} } } } };
  const { metadata } = await client.create(VirtualMachines, {
    metadata: { ...ref, labels: getOwnerLabels(machine) },
    spec,
  });
  const guard = { metadata: { resourceVersion: metadata.resourceVersion, finalizers: ["example.org/controller"] } };
  const [isGuarded] = await Promise.all([
    client.patch(VirtualMachines, ref, guard).then(Boolean, () => false),
    destroy(client, machine),
  ]);
  return isGuarded && !(await client.get(VirtualMachines, ref));
}

it("a VM that is destroyed as it gets its first finalizer waits for that finalizer", async () => {
  const lost = [];
  for (let round = 0; round < 200; round++) if (await losesFinalizer(`vm-${round}`)) lost.push(round);
  expect(lost).toEqual([]);
});
