// Objects for this package's unit tests.
import type { MachineClaim, NodeProvider, SshSpec } from "@nodeyard/types";
import { type Allocation, getRecordName, type HostAccess, type StoredHost } from "./hosts/record.ts";

export const HOST_KEY = `SHA256:${"A".repeat(43)}`;
export const OTHER_KEY = `SHA256:${"B".repeat(43)}`;
export const HARDWARE = { cpu: 8, memory: 16 * 2 ** 30, architecture: "amd64", gpus: {} };
export const ALLOCATION: Allocation = { claimUid: "uid", claimKey: "team/m", tenant: "team" };
export const FAILURE = { reason: "Unreachable", message: "SSH fails." };
export const HOOK = { url: "https://hook.invalid" };

export function buildAccess(fields: Partial<HostAccess> = {}): HostAccess {
  const { address = "a" } = fields;
  return { name: address, address, port: 22, user: "root", hostKey: HOST_KEY, provider: "rack", ...fields };
}

/** A free host of the provider `rack`. */
export function buildHost(fields: Partial<StoredHost> = {}, address = "a"): StoredHost {
  const access = fields.access ?? buildAccess({ address });
  return { metadata: { name: getRecordName(access) }, access, state: "Free", hardware: HARDWARE, ...fields };
}

export function buildType(addresses: string[]): SshSpec["nodeTypes"][number] {
  const hosts = addresses.map((address) => ({ address, hostKey: HOST_KEY }));
  return { name: "t", resources: { cpu: 8, memory: "16Gi" }, hosts };
}

export function buildProvider(ssh: SshSpec, name = "rack"): NodeProvider {
  return { metadata: { name }, spec: { ssh } };
}

export function buildClaim(fields: Partial<MachineClaim> = {}): MachineClaim {
  const spec = { providerRef: "rack", typeRef: "t", tenant: "t", pool: "p", joinSecretRef: { name: "m" } };
  return { metadata: { namespace: "team", name: "m", uid: "uid" }, spec, ...fields };
}
