// Machines can share an environment only within one region of one cloud account.
import { CREDENTIALS_PROPERTY } from "@nodeyard/auto-nodes/node-types";
import { computeDigest, DNS_LABEL, type Labels, NodeLabel } from "@nodeyard/types";

/** The names that the clouds' modules use. */
const ACCOUNT_PROPERTIES = ["project", "account", "subscription-id", "resource-group"];
/** Such as europe-west1-b and eu-west-1a. */
const ZONE = /^([a-z]+(?:-[a-z]+)+-?\d+)-?[a-z]$/;

export interface Scope {
  properties?: Labels;
  /** The Secrets that the property resolved to, if known. */
  credentials?: string[];
}

function findRegion(properties: Labels): string | undefined {
  const { region, location, zone = properties[NodeLabel.zone] } = properties;
  return region ?? properties[NodeLabel.region] ?? location ?? ZONE.exec(zone ?? "")?.[1];
}

function hashRegionAndAccount(properties: Labels = {}): string {
  return computeDigest([findRegion(properties), ...ACCOUNT_PROPERTIES.map((key) => properties[key])]);
}

function listCredentials(properties: Labels = {}): string[] {
  return (properties[CREDENTIALS_PROPERTY] ?? "*").split(",").map((name) => name.trim());
}

export function isSameScope(a: Scope, b: Scope): boolean {
  const isSame = (x?: string[], y?: string[]): boolean => !!x && !!y && x.toSorted().join() === y.toSorted().join();
  const isSameAccount =
    isSame(listCredentials(a.properties), listCredentials(b.properties)) || isSame(a.credentials, b.credentials);
  return isSameAccount && hashRegionAndAccount(a.properties) === hashRegionAndAccount(b.properties);
}

export function buildScopedName(name: string, properties: Labels = {}): string {
  const region = findRegion(properties)?.slice(0, 30) ?? "";
  const digest = computeDigest([hashRegionAndAccount(properties), listCredentials(properties).sort()]).slice(0, 8);
  return `${name}.${DNS_LABEL.test(region) ? `${region}-` : ""}${digest}`;
}
