import { type OptionValues, UsageError } from "@nodeyard/config";
import { type Client, type Identity, isLoopback } from "@nodeyard/kube";
import {
  buildMaintenancePolicy,
  getErrorMessage,
  Namespaces,
  parseDuration,
  type PolicyRule,
  RBAC_RULES,
} from "@nodeyard/types";
import { stringify } from "yaml";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand, defineCommandGroup } from "../command.ts";
import { connect } from "../connection.ts";
import { isJsonOutput, OUTPUT_OPTION, printJson, warn } from "../terminal.ts";
import {
  type Account,
  buildAccountObjects,
  createAccount,
  createLongLivedToken,
  requestExpiringToken,
} from "./account.ts";
import { findServerName } from "./server-name.ts";

const OPTIONS = {
  name: { value: "NAME", help: "of the account (default: nodeyard)" },
  secret: { value: "NAME", help: "of the Secret that is printed" },
  address: { value: "URL", help: "the API server as the host's pods reach it (default: as in the kubeconfig)" },
  duration: { value: "TIME", help: "a token that expires, such as 720h (default: one that lasts until it is revoked)" },
  "dry-run": { help: "change nothing, and print the account and its roles" },
  ...OUTPUT_OPTION,
  ...CLUSTER_OPTIONS,
} as const;

const GRANTS_BY_USE: Record<string, Account["grants"]> = {
  "shared-nodes": {
    "": [...RBAC_RULES.syncedNodes, ...RBAC_RULES.kubeletProxy],
    "kube-node-lease": RBAC_RULES.heartbeats,
  },
  "auto-nodes": { "": RBAC_RULES.karpenter, "kube-system": RBAC_RULES.joinTokens },
  "cloud-controller": { "": [...RBAC_RULES.balancers, ...RBAC_RULES.nodeLifeCycle] },
};

const tenant = defineCommand({
  summary: "For the cluster that gets the nodes. Name the Secret in tenant.kubeconfigSecret.",
  details: `Example:
  nodeyard access tenant --for auto-nodes --kubeconfig team-b.kubeconfig | kubectl apply -n team-b -f -`,
  options: {
    for: { value: "USES", repeats: true, help: `some of ${Object.keys(GRANTS_BY_USE).join(", ")} (default: all)` },
    namespace: { value: "NAME", short: "n", help: "of the account (default: kube-system)" },
    ...OPTIONS,
  },
  run(_, options) {
    const uses = options.for?.flatMap((list) => list.split(",")) ?? Object.keys(GRANTS_BY_USE);
    for (const use of uses.filter((name) => !Object.hasOwn(GRANTS_BY_USE, name))) {
      throw new UsageError(`--for "${use}" is not known. Write some of ${Object.keys(GRANTS_BY_USE).join(", ")}.`);
    }
    const rulesIn = (namespace: string): [string, PolicyRule[]] => [
      namespace,
      uses.flatMap((use) => GRANTS_BY_USE[use]?.[namespace] ?? []),
    ];
    const grants = Object.fromEntries(Object.values(GRANTS_BY_USE).flatMap(Object.keys).map(rulesIn));
    return grantAccess(
      { namespace: options.namespace ?? "kube-system", grants },
      { secret: "nodeyard-tenant", ...options },
      "config",
    );
  },
});

const infrastructure = defineCommand({
  summary: "For a KubeVirt or Harvester cluster. Name the Secret in a NodeProvider's kubeconfigSecretRef.",
  details: `Example:
  nodeyard access infrastructure -n vms --kubeconfig harvester.kubeconfig | kubectl apply -n nodeyard -f -`,
  options: { namespace: { value: "NAME", short: "n", help: "in which VMs may be made (required)" }, ...OPTIONS },
  run(_, options) {
    const { namespace } = options;
    if (!namespace) throw new UsageError("--namespace is missing. Name the one in which VMs may be made.");
    const grants = { "": RBAC_RULES.preflight, [namespace]: RBAC_RULES.vms };
    const policies = buildMaintenancePolicy(namespace);
    return grantAccess(
      { namespace, grants, policies },
      { secret: "nodeyard-infrastructure", ...options },
      "kubeconfig",
    );
  },
});

export const access = defineCommandGroup(
  "Create a least-privilege account in a cluster, and print its kubeconfig as a Secret for the host.",
  { tenant, infrastructure },
);

async function grantAccess(
  rights: Omit<Account, "name">,
  options: OptionValues<typeof OPTIONS>,
  key: string,
): Promise<void> {
  const account = { ...rights, name: options.name ?? "nodeyard" };
  const isJson = isJsonOutput(options);
  const show = (object: object): void =>
    isJson
      ? printJson(object)
      : void process.stdout.write(stringify(object, { lineWidth: 0, aliasDuplicateObjects: false }));
  if (options.address && !(/^https:\/\/\S+$/.test(options.address) && URL.canParse(options.address)))
    throw new UsageError("--address is not an address. Write https://HOST:PORT.");
  const lifetimeMs = parseTokenLifetime(options.duration);
  if (options["dry-run"])
    return show({
      apiVersion: "v1",
      kind: "List",
      items: buildAccountObjects(account).flatMap(({ object, isWanted }) => (isWanted ? object : [])),
    });

  const { client } = await connect(options);
  if (!(await client.get(Namespaces, { name: account.namespace }))) {
    throw new UsageError(`That cluster has no namespace ${account.namespace}. Create it, or name another.`);
  }
  await createAccount(client, account);
  const identity = await client.route();
  const server = options.address ?? identity.server;
  const servername = options.address ? await findServerName(client, server) : identity.tls.servername;
  const tls = { ...identity.tls, servername };
  const kubeconfig = buildKubeconfig({ ...identity, server, tls }, await issueToken(client, account, lifetimeMs));
  warn(`The account ${account.namespace}/${account.name} is ready at ${identity.server}.`);
  if (isLoopback(server))
    warn("Pods of the host cannot reach that address, unless the cluster is a vCluster. Pass --address.");
  if (server.includes("/k8s/clusters/"))
    warn("That is Rancher's proxy, which may refuse the account's token. Pass --kubeconfig with direct access.");
  if (!identity.tls.rejectUnauthorized) warn("Like your kubeconfig, this one does not check the server's certificate.");
  show({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: options.secret },
    data: { [key]: Buffer.from(kubeconfig).toString("base64") },
  });
}

function parseTokenLifetime(duration: string | undefined): number | undefined {
  try {
    const ms = duration === undefined ? undefined : parseDuration(duration);
    if (ms !== undefined && ms < 600_000) throw new Error("is too short. Write 10m or more.");
    return ms;
  } catch (error) {
    throw new UsageError(`--duration: ${getErrorMessage(error)}`);
  }
}

async function issueToken(client: Client, account: Account, lifetimeMs: number | undefined): Promise<string> {
  if (lifetimeMs === undefined) return createLongLivedToken(client, account);
  const { token, expirationTimestamp } = await requestExpiringToken(client, account, lifetimeMs);
  warn(`The token expires at ${expirationTimestamp}. Run this again before then.`);
  return token;
}

function buildKubeconfig({ server, tls }: Identity, token: string): string {
  const name = "nodeyard";
  const trust = tls.rejectUnauthorized
    ? { "certificate-authority-data": Buffer.isBuffer(tls.ca) ? tls.ca.toString("base64") : undefined }
    : { "insecure-skip-tls-verify": true };
  const clusters = [{ name, cluster: { server, "tls-server-name": tls.servername, ...trust } }];
  const contexts = [{ name, context: { cluster: name, user: name } }];
  return stringify(
    {
      apiVersion: "v1",
      kind: "Config",
      clusters,
      users: [{ name, user: { token } }],
      contexts,
      "current-context": name,
    },
    { lineWidth: 0 },
  );
}
