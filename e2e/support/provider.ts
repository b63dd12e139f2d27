// Drives a provider as a shim would.
import type { Client } from "@nodeyard/kube";
import { type Cluster, installRelease } from "@nodeyard/lab";
import {
  BOOT_LOGS_SECRET,
  ClaimAnnotation,
  formatTimestamp,
  type JoinData,
  type Labels,
  type MachineClaim,
  MachineClaims,
  NodeProviders,
  RoleBindings,
  Roles,
  Secrets,
} from "@nodeyard/types";
import { createUniqueName } from "./lab.ts";

export const JOIN_SECRET = "s3cret-join-data";

/** What a shim's chart grants to an account in `nodeyard`. */
export async function grantJoinSecrets(host: Cluster, account: string, namespace: string) {
  const metadata = { namespace, name: "joins" };
  const joins = { apiGroups: [""], resources: ["secrets"], verbs: ["get"] };
  const bootLogs = { ...joins, resourceNames: [BOOT_LOGS_SECRET], verbs: ["create", "patch", "delete"] };
  await host.client.create(Roles, { metadata, rules: [joins, bootLogs] });
  const subjects = [{ kind: "ServiceAccount", namespace: "nodeyard", name: account }];
  await host.client.create(RoleBindings, { metadata, roleRef: { kind: "Role", name: "joins" }, subjects });
}

/** Installs a provider's chart in `nodeyard`, and gives it in these namespaces what a shim's chart does. */
export async function installProvider(host: Cluster, chart: string, values: object, namespaces = ["claims"]) {
  const options = await installRelease(host, chart, { namespace: "nodeyard" }, values);
  for (const namespace of namespaces) {
    await host.addNamespace(namespace);
    await grantJoinSecrets(host, chart, namespace);
  }
  return { ...options, flags: ["--no-leader-elect"] };
}

export interface ClaimOptions {
  properties?: Labels;
  annotations?: Labels;
  namespace?: string;
  join?: Partial<JoinData>;
  spec?: Partial<MachineClaim["spec"]>;
}

export function createProviderFixture({ client }: Pick<Cluster, "client">) {
  const getStatus = async (name: string) => (await client.get(NodeProviders, { name }))?.status;
  return {
    getStatus,
    offer: (name: string, spec: object) => client.apply(NodeProviders, { metadata: { name }, spec }),
    getNodeType: async (name: string, type: string) =>
      (await getStatus(name))?.nodeTypes?.find((each) => each.name === type),
    claim: async (
      providerRef: string,
      typeRef: string,
      { properties, annotations, namespace = "claims", join, spec: more }: ClaimOptions = {},
    ) => {
      const name = createUniqueName("machine");
      const metadata = { namespace, name };
      const stringData = { userdata: `#cloud-config\n# ${JOIN_SECRET}`, script: `# ${JOIN_SECRET}`, ...join };
      await client.create(Secrets, { metadata, stringData });
      const spec = {
        providerRef,
        typeRef,
        tenant: "team",
        pool: providerRef,
        properties,
        joinSecretRef: { name },
        ...more,
      };
      const { uid = "" } = (await client.create(MachineClaims, { metadata: { ...metadata, annotations }, spec }))
        .metadata;
      const read = () => client.get(MachineClaims, metadata);
      return {
        name,
        uid,
        read,
        status: async () => (await read())?.status,
        setNotReady: () =>
          client.patch(MachineClaims, metadata, {
            metadata: { annotations: { [ClaimAnnotation.notReadySince]: formatTimestamp(new Date()) } },
          }),
        release: () => client.delete(MachineClaims, metadata),
      };
    },
  };
}

/** The real client, until its requests stop getting through. */
export function failAfterCalls(client: Client, calls: number): Client {
  const text: Client["text"] = (request) =>
    calls-- > 0 ? client.text(request) : Promise.reject(new Error("no route"));
  return Object.assign(Object.create(client), { text });
}
