// A draft is a stack's record before it is saved: the module, and all that it is run with.
import { CREDENTIALS_PROPERTY } from "@nodeyard/auto-nodes/node-types";
import type { Client } from "@nodeyard/kube";

import { type Labels, type ModuleTemplate, type NodeProvider, parseDuration, parseKey, Secrets } from "@nodeyard/types";
import type { Modules } from "../modules/modules.ts";
import { selectCredentials } from "./credentials.ts";
import { CREDENTIALS_LABEL, type Subject } from "./record.ts";
import type { StackDraft } from "./stacks.ts";

/** Whether the modules install the cloud's own controller, which can use only nodes with native provider IDs. */
export const CCM_PROPERTY = "vcluster.com/ccm-enabled";

export interface StackRequest extends Omit<Subject, "revision"> {
  provider: NodeProvider;
  template: ModuleTemplate;
  tenant: string;
  properties: Labels;
  hasNativeIds?: boolean;
  /** The keys of `var.vcluster` that are this stage's own. */
  values: object;
}

export async function buildDraft(
  { host, modules, namespace }: { host: Client; modules: Modules; namespace: string },
  request: StackRequest,
): Promise<StackDraft> {
  const { provider, template, tenant, properties: given, hasNativeIds = false, values, ...subject } = request;
  const properties: Labels = { [CCM_PROPERTY]: String(hasNativeIds), ...given };
  const [{ archive, inline, subPath, revision }, credentials] = await Promise.all([
    modules.resolve(template),
    findCredentials(host, namespace, provider.metadata.name, properties[CREDENTIALS_PROPERTY]),
  ]);
  const owner = parseKey(subject.owner);
  const identity = { name: tenant, namespace: owner.namespace };
  const vcluster = {
    ...identity,
    instance: { metadata: identity },
    nodeProvider: { metadata: { name: provider.metadata.name } },
    properties,
    // The older name.
    requirements: properties,
    ...values,
  };
  const workspace = `${owner.name}.${owner.namespace}.${{ node: "node", infrastructure: "env", kubernetes: "kubernetes" }[subject.stage]}`;
  const timeoutMs = parseDuration(template.timeout ?? "60m");
  const inputs = { inline, subPath, timeoutMs, vcluster, provider: provider.metadata.name, credentials, workspace };
  return { subject: { ...subject, revision }, inputs, archive };
}

/** Only from the provider's own namespace, because vCluster copies tenants' Secrets to the host with their labels. */
async function findCredentials(host: Client, namespace: string, provider: string, choice?: string): Promise<string[]> {
  const secrets = await host.list(Secrets, { namespace, labelSelector: `${CREDENTIALS_LABEL}=${provider}` });
  return selectCredentials(secrets, { namespace, provider, choice });
}
