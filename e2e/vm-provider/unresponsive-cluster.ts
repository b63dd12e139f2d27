import { type Cluster, type Lab, type startHarvester, storeKubeconfig } from "@nodeyard/lab";
import { describe, it } from "vitest";
import { linkTo } from "../support/link.ts";
import type { offerOne } from "../support/vm-provider.ts";

interface Setup {
  lab: Lab;
  infrastructure: Awaited<ReturnType<typeof startHarvester>>;
  host: Cluster;
  offer: (type?: object, secret?: string) => ReturnType<typeof offerOne>;
}

/** It runs in harvester.test.ts, to share its two clusters. */
export function describeUnresponsiveCluster({ lab, infrastructure, host, offer }: Setup) {
  const { cluster } = infrastructure;
  describe.concurrent("a worker", () => {
    it("is refused while the cluster is unreachable, so that the next provider is tried", async ({ expect }) => {
      await storeKubeconfig(
        host,
        "unreachable",
        infrastructure.kubeconfig.replace(`:${cluster.port}`, `:${await lab.port()}`),
      );
      const machine = await (await offer({}, "unreachable")).claim();
      await expect.poll(machine.status).toMatchObject({ phase: "Failed", reason: "Unreachable" });
    });

    it("is built while another cluster is unresponsive, however many claims wait for that one", async ({ expect }) => {
      const link = await linkTo(cluster, lab);
      await storeKubeconfig(host, "cut-off", infrastructure.kubeconfig.replace(`:${cluster.port}`, `:${link.port}`));
      const unresponsive = await offer({}, "cut-off");
      const machine = await unresponsive.running();
      link.cut();
      // More than there are workers, each of which would wait for its request's 30 s.
      const claims = await Promise.all(Array.from({ length: 50 }, () => unresponsive.claim()));
      await machine.release();
      await (await offer()).running();
      await expect
        .poll(async () => new Set(await Promise.all(claims.map(async ({ status }) => (await status())?.message))))
        .toEqual(new Set([expect.stringContaining("requests to the cluster's API server time out")]));
      link.restore();
      await expect.poll(machine.read).toBeUndefined();
    });
  });
}
