import type { Cluster, RealMachine } from "@nodeyard/lab";
import { CONFORMANCE, type Subject } from "@nodeyard/provider/conformance";
import { ConfigMaps, NodeProviders, Secrets } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { MetalBackEnd } from "../../packages/metal-provider/src/back-end.ts";
import { Inventory } from "../../packages/metal-provider/src/hosts/inventory.ts";
import { failAfterCalls } from "../support/provider.ts";
import { POLL, type Rack } from "./rack.ts";

export async function createSubject(
  { client }: Cluster,
  { provider, typeName, getMachine }: { provider: string; typeName: string; getMachine: () => RealMachine },
): Promise<Subject> {
  return {
    provider: (await client.get(NodeProviders, { name: provider }))!,
    typeName,
    open: (calls = Infinity) =>
      Promise.resolve(new MetalBackEnd(new Inventory(failAfterCalls(client, calls), "nodeyard"))),
    async traces({ claim: { metadata } }) {
      const scope = { labelSelector: `nodeyard.dev/claim-uid=${metadata.uid}` };
      const objects = [...(await client.list(ConfigMaps, scope)), ...(await client.list(Secrets, scope))];
      const mark = await getMachine().exec("sh", "-c", `grep -ls ${metadata.uid} /var/lib/nodeyard/loan || true`);
      return [...objects.map((object) => object.metadata.name), mark].filter(Boolean);
    },
    remove: async () => void (await getMachine().exec("rm", "-r", "/var/lib/nodeyard")),
  };
}

/** Shares the rack of allocation.test.ts, because booting a machine takes longer than these cases. */
export function describeConformance({ host, machine, record }: Rack): void {
  describe("the SSH back end", { sequential: true }, () => {
    it.for(CONFORMANCE.map((each) => [each.name, each] as const))("%s", async ([, each]) => {
      // Not the type's capacity: the provider counts the last case's machine, which has no claim, until its next resync.
      await expect.poll(record, POLL).toMatchObject({ state: "Free" });
      const subject = await createSubject(host, { provider: "rack", typeName: "t", getMachine: () => machine });
      await expect(each.run(subject)).resolves.toBeUndefined();
    });
  });
}
