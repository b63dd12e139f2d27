// Finds where an infrastructure provider's kind lives in the API. Any user may read this, and no plural is guessed.
import { type Client, hasCode } from "@nodeyard/kube";
import { type InfrastructureMachine, namespaced, type Resource } from "@nodeyard/types";

type Found = Resource<InfrastructureMachine> | undefined;

async function discover<T>(client: Client, groupOrVersion: string): Promise<T | undefined> {
  try {
    return await client.json<T>({ method: "GET", path: `/apis/${groupOrVersion}` });
  } catch (error) {
    if (hasCode(error, 404)) return undefined;
    throw error;
  }
}

export async function discoverVersion(client: Client, apiVersion: string, kind: string): Promise<Found> {
  const list = await discover<{ resources: { name: string; kind: string }[] }>(client, apiVersion);
  const found = list?.resources.find((each) => each.kind === kind && !each.name.includes("/"));
  return found && namespaced(apiVersion, kind, found.name);
}

/** Providers share a group, so its preferred version may lack the kind. */
export async function discoverKind(client: Client, group: string, kind: string): Promise<Found> {
  const { versions = [] } = (await discover<{ versions: { groupVersion: string }[] }>(client, group)) ?? {};
  for (const { groupVersion } of versions) {
    const found = await discoverVersion(client, groupVersion, kind);
    if (found) return found;
  }
  return undefined;
}
