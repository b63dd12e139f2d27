import { until } from "@nodeyard/lab";
import { ConfigMaps, Secrets } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { toConfigMap } from "../../packages/metal-provider/src/hosts/record.ts";
import { POLL, type Rack } from "./rack.ts";

/** They run in allocation.test.ts, to share its machine. */
export function describeLostRecords(rack: Rack) {
  const { host, machine, fixture, offer, record, type, waitUntilFree, allocate, deleteAndWait } = rack;
  const sh = (script: string) => machine.exec("sh", "-ec", script);

  async function deleteUsedMarks() {
    for (const { metadata } of await host.client.list(Secrets, { namespace: "nodeyard" }))
      if (metadata.name.startsWith("used-")) await host.client.delete(Secrets, metadata);
  }

  it("remembers its tenant when it is removed from the list or moves, until the operator says that it was re-imaged", async () => {
    await offer({}, { hosts: [] });
    await expect.poll(type, POLL).toMatchObject({ reason: "NoHosts" });
    await offer({}, { hosts: [{ ...rack.entry, port: 2222 }] });
    const moved = await until("its new record", async () =>
      (await rack.records()).find(({ access }) => access.port === 2222),
    );
    expect(moved.lastTenant).toBe("claims");
    await offer();
    await expect.poll(type, POLL).toMatchObject({ available: 1 });
    await host.client.delete(ConfigMaps, moved.metadata);
    await waitUntilFree();
    expect(await record()).toMatchObject({ lastTenant: "claims" });
    await rack.requestAction("reimaged");
    await expect.poll(async () => (await record())?.lastTenant, POLL).toBeUndefined();
    await deleteAndWait(await allocate({ namespace: "other" }));
  });

  describe("whose record is lost goes to nobody else", () => {
    const hideTraces = () => sh("rm -f /var/lib/nodeyard-seal");
    const deleteRecord = async () => host.client.delete(ConfigMaps, (await record())!.metadata);
    async function expectRefusal() {
      await expect.poll(record, POLL).toMatchObject({ state: "Free", lastTenant: "(unknown)" });
      const otherTenant = await fixture.claim("rack", "t", { namespace: "team" });
      await expect.poll(otherTenant.status, POLL).toMatchObject({ phase: "Failed", reason: "HostsNeedReimage" });
      await deleteAndWait(otherTenant);
    }
    async function declareReimaged() {
      await rack.requestAction("reimaged");
      await until("the action to be applied", async () => {
        const { state, metadata } = (await record())!;
        return state === "Free" && !metadata.annotations?.["nodeyard.dev/action"];
      });
    }

    it("when it is deleted during an allocation, and the tenant hides its traces", async () => {
      const claim = await allocate({
        namespace: "other",
        join: { script: "install -D /dev/null /var/lib/kubelet/joined" },
      });
      await deleteRecord();
      await hideTraces();
      await deleteAndWait(claim);
      await expectRefusal();
      expect(await sh("ls /var/lib/kubelet || true")).not.toContain("joined");
    });

    it("when it is restored from before the allocation with all else, and the tenant hides its traces", async () => {
      await declareReimaged();
      const { data } = toConfigMap((await record())!);
      await deleteAndWait(await allocate({ namespace: "other" }));
      await hideTraces();
      await deleteUsedMarks();
      await host.client.patch(ConfigMaps, (await record())!.metadata, { data });
      await expectRefusal();
    });

    it("when the provider is reinstalled", async () => {
      await declareReimaged();
      await deleteAndWait(await allocate({ namespace: "other" }));
      await offer({}, { hosts: [] });
      await expect.poll(type, POLL).toMatchObject({ reason: "NoHosts" });
      await deleteRecord();
      await deleteUsedMarks();
      await offer();
      await expectRefusal();
    });
  });
}
