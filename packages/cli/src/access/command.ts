import { type OptionValues, UsageError } from "@nodeyard/config";
import { buildMaintenancePolicy, Namespaces } from "@nodeyard/types";
import { stringify } from "yaml";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand, defineCommandGroup } from "../command.ts";
import { connect } from "../connection.ts";
import { isJsonOutput, OUTPUT_OPTION, printJson, warn } from "../terminal.ts";
import { type Account, applyAccount, buildAccountObjects } from "./account.ts";
import { checkAddress, formatKubeconfig, listWarnings } from "./endpoint.ts";
import { buildInfrastructureGrants, buildTenantGrants, USES } from "./grants.ts";
import { findServerName } from "./server-name.ts";
import { issueToken, parseTokenLifetime } from "./token.ts";

const OPTIONS = {
  name: { value: "NAME", help: "the account's name (default: nodeyard)" },
  secret: { value: "NAME", help: "the name of the Secret that is printed" },
  address: { value: "URL", help: "the API server as the host's pods reach it (default: as in the kubeconfig)" },
  duration: { value: "TIME", help: "a token that expires, such as 720h (default: one that lasts until it is revoked)" },
  "dry-run": { help: "change nothing, and print the account and its roles" },
  ...OUTPUT_OPTION,
  ...CLUSTER_OPTIONS,
} as const;

const tenant = defineCommand({
  summary: "For the cluster that gets the nodes. Name the Secret in tenant.kubeconfigSecret.",
  details: `Example:
  nodeyard access tenant --for auto-nodes --kubeconfig team-b.kubeconfig | kubectl apply -n team-b -f -`,
  options: {
    for: { value: "USES", repeats: true, help: `some of ${USES.join(", ")} (default: all)` },
    namespace: { value: "NAME", short: "n", help: "the account's namespace (default: kube-system)" },
    ...OPTIONS,
  },
  run(_, options) {
    return grantAccess(
      { namespace: options.namespace ?? "kube-system", grants: buildTenantGrants(options.for) },
      { secret: "nodeyard-tenant", ...options },
      "config",
    );
  },
});

const infrastructure = defineCommand({
  summary: "For a KubeVirt or Harvester cluster. Name the Secret in a NodeProvider's kubeconfigSecretRef.",
  details: `Example:
  nodeyard access infrastructure -n vms --kubeconfig harvester.kubeconfig | kubectl apply -n nodeyard -f -`,
  options: { namespace: { value: "NAME", short: "n", help: "where VMs may be created (required)" }, ...OPTIONS },
  run(_, options) {
    const { namespace } = options;
    if (!namespace) throw new UsageError("--namespace is missing. Name the one in which VMs may be created.");
    const grants = buildInfrastructureGrants(namespace);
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
  permissions: Omit<Account, "name">,
  options: OptionValues<typeof OPTIONS>,
  secretKey: string,
): Promise<void> {
  const account = { ...permissions, name: options.name ?? "nodeyard" };
  const isJson = isJsonOutput(options);
  const printObject = (object: object): void =>
    isJson
      ? printJson(object)
      : void process.stdout.write(stringify(object, { lineWidth: 0, aliasDuplicateObjects: false }));
  if (options.address) checkAddress(options.address);
  const lifetimeMs = options.duration === undefined ? undefined : parseTokenLifetime(options.duration);
  if (options["dry-run"])
    return printObject({
      apiVersion: "v1",
      kind: "List",
      items: buildAccountObjects(account).flatMap(({ object, isWanted }) => (isWanted ? object : [])),
    });

  const { client } = await connect(options);
  if (!(await client.get(Namespaces, { name: account.namespace }))) {
    throw new UsageError(`That cluster has no namespace ${account.namespace}. Create it, or name another.`);
  }
  await applyAccount(client, account);
  const identity = await client.route();
  const server = options.address ?? identity.server;
  const servername = options.address ? await findServerName(client, server) : identity.tls.servername;
  const tls = { ...identity.tls, servername };
  const kubeconfig = formatKubeconfig({ server, tls }, await issueToken(client, account, lifetimeMs));
  warn(`The account ${account.namespace}/${account.name} is ready at ${identity.server}.`);
  for (const warning of listWarnings({ server, tls })) warn(warning);
  printObject({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: options.secret },
    data: { [secretKey]: Buffer.from(kubeconfig).toString("base64") },
  });
}
