import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ARCH, type RealMachine, run, until } from "@nodeyard/lab";
import { ConfigMaps, Secrets, type SshSpec } from "@nodeyard/types";
import { expect } from "vitest";
import { Inventory } from "../../packages/metal-provider/src/hosts/inventory.ts";
import { routeThroughLink } from "../faults/faults.ts";
import { labForFile } from "../support/lab.ts";
import { type ClaimOptions, createProviderFixture, installProvider } from "../support/provider.ts";

export const POLL = { interval: 200, timeout: 100_000 };

export type Rack = Awaited<ReturnType<typeof setUpRack>>;

/** metal-provider with its chart's RBAC rules, one real machine, and tenants of these names. */
export async function setUpRack(...tenantNames: string[]) {
  const lab = await labForFile("real");
  const keyFile = join(lab.directory, "login");
  await run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", keyFile]);
  const userdata = `#cloud-config\ndisable_root: false\nssh_authorized_keys: [${readFileSync(`${keyFile}.pub`, "utf8").trim()}]\n`;
  const [host, machine, ...tenants] = await Promise.all([
    lab.addCluster("host", { kind: "api-only" }),
    lab.boot({ name: "metal", resources: { cpu: 2, memory: "4Gi" }, userdata }) as Promise<RealMachine>,
    ...tenantNames.map((name) => lab.addCluster(name)),
  ]);
  const options = await installProvider(host, "metal-provider", { checkInterval: "1s" }, ["claims", "team", "other"]);
  const { file: kubeconfig, link } = await routeThroughLink(lab, options.kubeconfig, host);
  const start = () => lab.startService("metal-provider", { ...options, kubeconfig });
  const services = [await start()];
  const restart = async <T>(meanwhile?: () => Promise<T>) => {
    await services.at(-1)!.stop("SIGKILL");
    const result = await meanwhile?.();
    services.push(await start());
    return result;
  };
  await host.client.create(Secrets, {
    metadata: { namespace: "nodeyard", name: "login" },
    stringData: { "ssh-privatekey": readFileSync(keyFile, "utf8") },
  });
  await until("sshd", () => machine.exec("sh", "-c", "cloud-init status --wait; systemctl is-active ssh"));
  const hostKey = () => machine.exec("cat", "/etc/ssh/ssh_host_ed25519_key.pub");
  const entry = { name: "rack-1", address: machine.address, hostKey: await hostKey() };
  const fixture = createProviderFixture(host);
  const inventory = new Inventory(host.client, "nodeyard");
  const offer = (ssh: Partial<SshSpec> = {}, type: Partial<SshSpec["nodeTypes"][number]> = {}) => {
    const nodeTypes = [{ name: "t", resources: { cpu: 2, memory: "4Gi" }, hosts: [entry], ...type }];
    return fixture.offer("rack", {
      properties: { "kubernetes.io/arch": ARCH },
      ssh: { privateKeySecretRef: { name: "login" }, nodeTypes, ...ssh },
    });
  };
  const record = async () => (await inventory.list())[0];
  const type = () => fixture.getNodeType("rack", "t");
  const waitUntilFree = () =>
    expect.poll(() => Promise.all([type(), record()]), POLL).toMatchObject([{ available: 1 }, { state: "Free" }]);
  const allocate = async (claimOptions?: ClaimOptions) => {
    await waitUntilFree();
    const claim = await fixture.claim("rack", "t", claimOptions);
    await expect.poll(claim.status, POLL).toMatchObject({ reason: "Lent" });
    return claim;
  };
  const deleteAndWait = async (claim: Awaited<ReturnType<typeof fixture.claim>>) => {
    await claim.release();
    await expect.poll(claim.read, POLL).toBeUndefined();
  };
  const requestAction = async (action: string) =>
    host.client.patch(ConfigMaps, (await record())!.metadata, {
      metadata: { annotations: { "nodeyard.dev/action": action } },
    });
  return {
    lab,
    host,
    machine,
    tenants,
    restart,
    logs: () => services.map((service) => service.log()).join(""),
    hostKey,
    entry,
    fixture,
    offer,
    record,
    records: () => inventory.list(),
    requestAction,
    type,
    waitUntilFree,
    allocate,
    deleteAndWait,
    kubeconfig,
    link,
  };
}
