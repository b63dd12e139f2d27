import { type AutoNodesEnvironment, until } from "@nodeyard/lab";
import { isConditionTrue, MachineClaims, NodeProviders, Nodes, type NodeTypeSpec } from "@nodeyard/types";
import { listNodeClaims, small } from "./auto-nodes.ts";
import { nodeyardJson } from "./cli.ts";

export const formatNativeId = (claimName: string) => `cloud:///east-1a/i-${claimName}`;

/** A provider, a pool and a workload share each name. */
export function createNativeIdHelpers(env: AutoNodesEnvironment) {
  const { host, tenant, cloud } = env;
  const setIds = (name: string, providerID: "native" | "nodeyard") =>
    host.client.patch(NodeProviders, { name }, { spec: { providerID } });
  return {
    setIds,
    /** By default its cloud reports each machine's ID from the start. */
    applyNativeProvider: async (name: string, types: NodeTypeSpec[] = [small]) => {
      await env.applyProvider(name, types);
      await setIds(name, "native");
      cloud.behaviours.set(name, ({ metadata }) => ({ providerId: formatNativeId(metadata.name) }));
    },
    /** The name of a machine of the pool, other than those given, once Karpenter has marked it as launched. */
    waitForMachine: (pool: string, ...known: string[]) =>
      until(`a machine of ${pool}`, async () => {
        const launched = (await listNodeClaims(env, pool)).filter((each) => isConditionTrue(each, "Launched"));
        const uids = launched.map(({ metadata }) => metadata.uid);
        return [...cloud.machines.values()]
          .map(({ claim }) => claim.metadata)
          .find(
            ({ name, annotations }) =>
              !known.includes(name) && uids.includes(annotations?.["nodeyard.dev/node-claim-uid"]),
          )?.name;
      }),
    waitForPod: (pool: string) => until(`the pod of ${pool}`, async () => (await env.listPodNodes(pool))[0]),
    explain: async (object: string) => {
      const clusters = [`--kubeconfig=${host.kubeconfig}`, `--tenant-kubeconfig=${tenant.kubeconfig}`];
      return JSON.stringify(await nodeyardJson(["explain", object, ...clusters]));
    },
    getNode: (name: string) => tenant.client.get(Nodes, { name }),
    getClaim: (name: string) => host.client.get(MachineClaims, { namespace: "team", name }),
    listIds: async (pool: string) => (await listNodeClaims(env, pool)).map(({ status }) => status?.providerID).sort(),
  };
}
