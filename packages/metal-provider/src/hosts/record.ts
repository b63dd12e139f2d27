// The state of one host. It is kept in a ConfigMap, and every change to it is a compare-and-swap.
import {
  type BcmSpec,
  computeDigest,
  type ConfigMap,
  GROUP,
  type NodeProvider,
  type NodeTypeSpec,
  NodeyardLabel,
  type SshHost,
  type SshSpec,
} from "@nodeyard/types";
import type { Hardware } from "../ssh/inspection.ts";

export const HostLabel = { state: `${GROUP}/host-state` } as const;

/** As `lastTenant`: someone may have had root on it. No namespace has this name. */
export const UNKNOWN_TENANT = "(unknown)";

/** Without its record, an allocated host would never be reset. */
const ALLOCATION_FINALIZER = `${GROUP}/loan`;

/** Set on a record by the operator: `reimaged` or `abandon`, or for a host of BCM `reimage`. */
export const ACTION_ANNOTATION = `${GROUP}/action`;

/**
 * - `Checking`: new, or back from a re-image.
 * - `Free`: clean, and ready to be allocated.
 * - `Joining` and `Lent`: it is allocated to a claim.
 * - `Resetting`: its allocation ends once it is clean.
 * - `Reimaging`: the hook is running, or BCM is installing it.
 */
export type HostState = "Checking" | "Free" | "Joining" | "Lent" | "Resetting" | "Reimaging";

/** A copy of the NodeProvider's entry, so that a host can be reset after the entry has been removed. */
export interface HostAccess extends SshHost, Pick<SshSpec, "hooks" | "allowReuse"> {
  name: string;
  port: number;
  user: string;
  provider: string;
  /** Of a host that BCM manages. Its `address` is then its name in BCM, and its `hostKey` is empty. */
  bcm?: BcmAccess;
}

export type BcmAccess = Pick<BcmSpec, "endpoint" | "serverName" | "secretRef" | "reimageTimeout">;

/** The device that had the host's name when it was first re-imaged. No other is ever written to or powered. */
export interface KnownDevice {
  uuid: string;
  mac: string;
  address: string;
  /** What the device's mark may be, with "" for none. Absent once the operator has said to take it whatever its mark. */
  marks?: string[];
}

/** A full install that BCM has been told to do. */
export interface Install {
  reimageId: string;
  /** Of the value that BCM's node-installer writes to the new disk. */
  tokenDigest: string;
  poweredOnAt?: number;
}

export interface Allocation {
  claimUid: string;
  claimKey: string;
  /** The namespace of the claim, which only one tenant writes to. */
  tenant: string;
  /** Set before the join starts: those of the files that a join may write which the host had already. */
  ownFiles?: string[];
  /** Why the machine is unusable. */
  failure?: Failure;
}

export interface Failure {
  reason: string;
  message: string;
}

export interface Host {
  access: HostAccess;
  state: HostState;
  /** It is not allocated while this is set. The step that failed is retried. */
  quarantine?: Failure;
  /** Its allocation. The key is stored, so it keeps this name. */
  loan?: Allocation;
  /** Who has had root on it since it was last imaged. */
  lastTenant?: string;
  /** Digests of what the host's seal may be. Empty for a host that has just been imaged, and absent if nothing is known. */
  seals?: string[];
  /** Of a host that was found to be a node: the UID of the claim that it says it is allocated to. */
  markedFor?: string;
  hardware?: Hardware;
  isOff?: boolean;
  /** The key that a re-image gave it. It is valid for as long as the NodeProvider has the key that it replaced. */
  newKey?: { key: string; replaces: string };
  /** Names one re-image to the hook, however often that is called. */
  reimageId?: string;
  device?: KnownDevice;
  install?: Install;
}

export interface StoredHost extends Host {
  metadata: ConfigMap["metadata"];
}

export function parseHost({ metadata, data }: ConfigMap): StoredHost {
  return { ...(JSON.parse(data?.["host.json"] ?? "") as Host), metadata };
}

export function toConfigMap({ metadata, ...host }: StoredHost): ConfigMap {
  const { [NodeyardLabel.claimUid]: _, ...labels } = metadata.labels ?? {};
  const own = {
    [HostLabel.state]: host.quarantine ? "Quarantined" : host.state,
    ...(host.loan && { [NodeyardLabel.claimUid]: host.loan.claimUid }),
  };
  const others = metadata.finalizers?.filter((name) => name !== ALLOCATION_FINALIZER) ?? [];
  const finalizers = host.loan ? [...others, ALLOCATION_FINALIZER] : others;
  return {
    metadata: { ...metadata, labels: { ...labels, ...own }, finalizers },
    data: { "host.json": JSON.stringify(host, undefined, 2) },
  };
}

/**
 * By address, so that two types or providers that list one host cannot both allocate it. A name in BCM is unique only
 * in one cluster, so there the provider counts too, and the device's mark keeps a second record out.
 */
export function getRecordName(access: Pick<HostAccess, "address" | "port"> & Partial<HostAccess>): string {
  const { address, port, bcm, provider } = access;
  const readable = address
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 40)
    .replace(/^-|-$/g, "");
  return `host-${readable}-${computeDigest([address.toLowerCase(), bcm ? provider : port]).slice(0, 8)}`;
}

export function listNodeTypes({ spec }: NodeProvider): NodeTypeSpec[] {
  return (spec.ssh ?? spec.bcm)?.nodeTypes ?? [];
}

/** The hosts of one of the provider's types, or of all. */
export function listHosts({ metadata, spec: { ssh, bcm } }: NodeProvider, typeName?: string): HostAccess[] {
  if (bcm) return listBcmHosts(metadata.name, bcm, typeName);
  const { user = "root", port = 22, privateKeySecretRef, hooks, allowReuse, nodeTypes = [] } = ssh ?? {};
  const hosts = nodeTypes.flatMap((type) =>
    typeName === undefined || type.name === typeName ? (type.hosts ?? []) : [],
  );
  return hosts.map((host) => ({
    name: host.address,
    user,
    port,
    privateKeySecretRef,
    hooks,
    allowReuse,
    ...host,
    provider: metadata.name,
  }));
}

function listBcmHosts(provider: string, spec: BcmSpec, typeName?: string): HostAccess[] {
  const { user = "root", port = 22, privateKeySecretRef = { name: spec.secretRef.name }, nodeTypes, ...bcm } = spec;
  return nodeTypes
    .flatMap((type) => (typeName === undefined || type.name === typeName ? (type.nodes ?? []) : []))
    .map((name) => ({ name, address: name, hostKey: "", user, port, privateKeySecretRef, provider, bcm }));
}

export function getAddress({ access, device }: Host): string {
  return device?.address ?? access.address;
}

export function getHostKey({ access, newKey }: Host): string {
  return newKey?.replaces === access.hostKey ? newKey.key : access.hostKey;
}
