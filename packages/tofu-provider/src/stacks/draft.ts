// What a module is run with.
import type { Client } from "@nodeyard/kube";
import { PermanentFailure } from "@nodeyard/provider";
import { type Labels, type ModuleTemplate, type NodeProvider, parseDuration, parseKey, Secrets } from "@nodeyard/types";
import type { Modules } from "../modules/modules.ts";
import { CREDENTIALS_LABEL } from "../runner/credentials.ts";
import type { Subject } from "./record.ts";
import type { StackDraft } from "./stacks.ts";

export const CREDENTIALS_PROPERTY = "terraform.vcluster.com/credentials";

/** A cloud's own controller does not understand our provider IDs, and would delete the nodes. */
const DEFAULT_PROPERTIES = { "vcluster.com/ccm-enabled": "false" };

export interface StackRequest extends Omit<Subject, "revision"> {
  provider: NodeProvider;
  template: ModuleTemplate;
  tenant: string;
  properties: Labels;
  /** The keys of `var.vcluster` that are this stage's own. */
  values: object;
}

export async function buildDraft(
  { host, modules, namespace }: { host: Client; modules: Modules; namespace: string },
  use: StackRequest,
): Promise<StackDraft> {
  const { provider, template, tenant, properties: given, values, ...subject } = use;
  const properties: Labels = { ...DEFAULT_PROPERTIES, ...given };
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
async function findCredentials(host: Client, namespace: string, provider: string, choice = "*"): Promise<string[]> {
  const secrets = await host.list(Secrets, { namespace, labelSelector: `${CREDENTIALS_LABEL}=${provider}` });
  const known = secrets.map(({ metadata }) => metadata.name);
  const names = choice === "*" ? known : choice.split(",").map((name) => parseKey(name.trim()).name);
  const missing = names.find((name) => !known.includes(name));
  if (missing !== undefined) {
    const message = `The Secret ${namespace}/${missing} does not exist, or lacks the label ${CREDENTIALS_LABEL}=${provider}. Mend that, or the property ${CREDENTIALS_PROPERTY}.`;
    throw new PermanentFailure("CredentialsMissing", message);
  }
  const keys = secrets.flatMap(({ metadata, data = {} }) => (names.includes(metadata.name) ? Object.keys(data) : []));
  const duplicate = keys.find((key, index) => keys.indexOf(key) < index);
  if (!duplicate) return names;
  const message = `Several of the Secrets ${names.join(", ")} have the key ${duplicate}. Name one in the property ${CREDENTIALS_PROPERTY}.`;
  throw new PermanentFailure("CredentialsAmbiguous", message);
}
