import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ARCH, BcmStandIn, run } from "@nodeyard/lab";
import { type BcmSpec, Secrets } from "@nodeyard/types";
import { expect } from "vitest";
import { Inventory } from "../../packages/metal-provider/src/hosts/inventory.ts";
import { labForFile } from "../support/lab.ts";
import { createProviderFixture, installProvider } from "../support/provider.ts";

export const POLL = { interval: 100, timeout: 100_000 };

export type BcmCluster = Awaited<ReturnType<typeof setUpBcm>>;

/** metal-provider with its chart's RBAC rules, a tenant, and BCM's stand-in with the real machine `dgx-01`. */
export async function setUpBcm() {
  const lab = await labForFile("real");
  const keyFile = join(lab.directory, "login");
  await run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", keyFile]);
  const bcm = await BcmStandIn.start(lab);
  const [host, tenant, node] = await Promise.all([
    lab.addCluster("host", { kind: "api-only" }),
    lab.addCluster("tenant"),
    bcm.addNode("dgx-01", readFileSync(`${keyFile}.pub`, "utf8")),
  ]);
  const options = await installProvider(host, "metal-provider", { checkInterval: "500ms" }, ["claims", "team"]);
  const services = [await lab.startService("metal-provider", options)];
  const fixture = createProviderFixture(host);
  const inventory = new Inventory(host.client, "nodeyard");
  const record = async () => (await inventory.list()).find(({ access }) => access.name === "dgx-01");
  return {
    lab,
    bcm,
    host,
    tenant,
    node,
    fixture,
    inventory,
    record,
    sh: (script: string) => node.machine!.exec("sh", "-ec", script),
    logs: () => services.map((service) => service.log()).join(""),
    type: () => fixture.getNodeType("bcm", "dgx"),
    createSecret: () =>
      host.client.create(Secrets, {
        metadata: { namespace: "nodeyard", name: "bcm" },
        stringData: { ...bcm.credentials, "ssh-privatekey": readFileSync(keyFile, "utf8") },
      }),
    offer: (nodes = ["dgx-01"], more: Partial<BcmSpec> = {}) =>
      fixture.offer("bcm", {
        properties: { "kubernetes.io/arch": ARCH },
        bcm: {
          endpoint: bcm.endpoint,
          secretRef: { name: "bcm", namespace: "nodeyard" },
          nodeTypes: [{ name: "dgx", resources: { cpu: 2, memory: "4Gi" }, nodes }],
          ...more,
        },
      }),
    async restart() {
      await services.at(-1)!.stop("SIGKILL");
      services.push(await lab.startService("metal-provider", options));
    },
    waitUntilFree: () =>
      expect
        .poll(async () => ({ quarantine: undefined, ...(await record()) }), POLL)
        .toMatchObject({ state: "Free", quarantine: undefined }),
  };
}
