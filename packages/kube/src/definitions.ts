import {
  type CustomResourceDefinition,
  CustomResourceDefinitions,
  getRevision,
  isConditionTrue,
} from "@nodeyard/types";
import type { Client } from "./client.ts";
import { poll, retryOnConflict } from "./loops.ts";

const ESTABLISH_TIMEOUT_MS = 60_000;
const MAX_CONFLICTS = 10;

/** Installs or upgrades a CRD, and waits until it is served. A newer one stays: an older schema would drop stored fields. */
export async function installDefinition(
  client: Client,
  definition: CustomResourceDefinition,
): Promise<"applied" | "newer"> {
  const outcome = await applyUnlessNewer(client, definition);
  const isServed = async (): Promise<boolean> => {
    const stored = await client.get(CustomResourceDefinitions, definition.metadata);
    // It was being deleted.
    if (!stored) await applyUnlessNewer(client, definition);
    return isConditionTrue(stored ?? {}, "Established");
  };
  if (await poll(isServed, { timeoutMs: ESTABLISH_TIMEOUT_MS })) return outcome;
  throw new Error(`the CRD ${definition.metadata.name} is not being served`);
}

function applyUnlessNewer(client: Client, definition: CustomResourceDefinition): Promise<"applied" | "newer"> {
  return retryOnConflict(async () => {
    const stored = await client.get(CustomResourceDefinitions, definition.metadata);
    if (stored && getRevision(stored) > getRevision(definition)) return "newer";
    const metadata = { ...definition.metadata, resourceVersion: stored?.metadata.resourceVersion };
    await client.apply(CustomResourceDefinitions, { ...definition, metadata });
    return "applied";
  }, MAX_CONFLICTS);
}
