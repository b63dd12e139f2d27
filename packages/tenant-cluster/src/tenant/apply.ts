// Each of these tries all its objects, writes only what differs, and then rejects if any has failed.
import type { Client } from "@nodeyard/kube";
import { getErrorMessage, Namespaces, toKey } from "@nodeyard/types";
import { buildAccess, buildCloudControllerAccess } from "./access.ts";
import { planAddOns } from "./add-ons/plan.ts";
import type { Desired } from "./desired.ts";
import { buildJoinObjects } from "./join.ts";
import type { TenantSettings } from "./settings.ts";
import { deleteIfManaged, writeObject } from "./write.ts";

/** Each request at once costs a TLS handshake. */
const WORKERS = 8;
const SHOWN_FAILURES = 2;
/** The tenant's webhooks can put any text into a refusal. */
const MAX_CAUSE_LENGTH = 300;

export function applyAccess(client: Client, settings: TenantSettings): Promise<void> {
  const cloudController = buildCloudControllerAccess();
  return settings.hasCloudController
    ? applyAll(client, [...buildAccess(), ...cloudController])
    : applyAll(client, buildAccess(), cloudController);
}

export async function applyJoinObjects(client: Client, settings: TenantSettings): Promise<void> {
  if (!settings.endpoints) throw new Error("Machines cannot join yet, because the API server has no endpoint.");
  await applyAll(client, buildJoinObjects(settings, settings.endpoints.apiServer));
}

export function applyAddOns(client: Client, settings: TenantSettings): Promise<void> {
  const { wanted, unwanted } = planAddOns(settings);
  return applyAll(client, wanted, unwanted);
}

async function applyAll(client: Client, wanted: Desired[], unwanted: Desired[] = []): Promise<void> {
  const failures: string[] = [];
  const runAll = async (objects: Desired[], task: typeof writeObject): Promise<void> => {
    const queue = objects.values();
    const work = async (): Promise<void> => {
      for (const each of queue)
        await task(client, each).catch((error: unknown) => failures.push(describeFailure(each, error)));
    };
    await Promise.all(Array.from({ length: WORKERS }, work));
  };
  const isNamespace = ({ resource }: Desired): boolean => resource === Namespaces;
  await runAll(wanted.filter(isNamespace), writeObject);
  await runAll(
    wanted.filter((each) => !isNamespace(each)),
    writeObject,
  );
  await runAll(unwanted, deleteIfManaged);
  if (failures.length === 0) return;
  // Sorted, so that the same failures give the same message.
  const shown = failures.sort().slice(0, SHOWN_FAILURES).join("; ");
  const rest = failures.length > SHOWN_FAILURES ? `; and ${failures.length - SHOWN_FAILURES} more` : "";
  throw new Error(`Cannot write to the tenant: ${shown}${rest}`);
}

function describeFailure({ resource, object }: Desired, error: unknown): string {
  const cause = getErrorMessage(error).replace(/^[A-Z]+ \/\S+: /, "");
  return `${resource.kind} ${toKey(object.metadata)}: ${cause.slice(0, MAX_CAUSE_LENGTH)}`;
}
