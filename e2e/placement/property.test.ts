import { installWebhook, until } from "@nodeyard/lab";
import {
  formatSelector,
  isConditionTrue,
  type Labels,
  Nodes,
  PlacementPolicies,
  type Pod,
  Pods,
  type Requirement,
} from "@nodeyard/types";
import fc from "fast-check";
import fastJsonPatch from "fast-json-patch";
import { expect, it } from "vitest";
import { labels, requirement } from "../support/arbitraries.ts";
import { labForFile } from "../support/lab.ts";
import { addNodeObjects, buildPod, buildReview, fetchIssuedCa, post, WITHOUT_KUBELETS } from "../support/placement.ts";

const lab = await labForFile();
const host = await lab.addCluster("host", WITHOUT_KUBELETS);
const { client } = host;
const webhook = await (await installWebhook(lab, host, {})).start();

// Every combination of the labels that selectors can mention.
const choices = [undefined, "a", "b", "", "1", "10"];
const labelSets = choices.flatMap((pool) =>
  choices.flatMap((size) =>
    choices.map((zone): Labels => JSON.parse(JSON.stringify({ pool, size, "example.org/zone": zone }))),
  ),
);
await addNodeObjects(host, Object.fromEntries(labelSets.map((set, n) => [`node-${n}`, set])));

/** The API server says which nodes are in each pool, so the code under test has no say in it. */
const pools = await Promise.all(
  fc.sample(fc.array(requirement, { minLength: 1, maxLength: 3 }), 40).map(async (selector, n) => {
    const nodeSelector = formatSelector(selector);
    const nodes = (await client.list(Nodes, { labelSelector: nodeSelector })).map(({ metadata }) => metadata.name);
    return {
      namespace: `team-${n}`,
      nodeSelector,
      nodes,
      onConflict: n % 2 ? ("Deny" as const) : ("Override" as const),
    };
  }),
).then((all) => all.filter(({ nodes }) => nodes.length > 0));
for (const { namespace, nodeSelector, onConflict } of pools) {
  await host.addNamespace(namespace);
  await client.create(PlacementPolicies, {
    metadata: { name: namespace },
    spec: { namespaces: [namespace], nodeSelector, onConflict },
  });
}

const term = fc.record(
  {
    matchExpressions: fc.array(requirement, { minLength: 1, maxLength: 2 }),
    matchFields: fc
      .nat(215)
      .map((n): Requirement[] => [{ key: "metadata.name", operator: "NotIn", values: [`node-${n}`] }]),
  },
  { requiredKeys: [], noNullPrototype: true },
);
const affinity = fc.array(term, { minLength: 1, maxLength: 3 }).map((nodeSelectorTerms) => ({
  nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
}));
const cases = fc.tuple(
  fc.constantFrom(...pools),
  fc.record({ nodeSelector: labels, affinity }, { requiredKeys: [], noNullPrototype: true }),
);

/** The scheduler's rule, written apart from the product's. */
function canRunOn({ spec }: Pod, name: string, set: Labels): boolean {
  const holds = ({ key, operator, values = [] }: { key: string; operator: string; values?: string[] }) => {
    const value = key === "metadata.name" ? name : set[key];
    const [isListed, difference] = [values.includes(value!), parseInt(value!) - parseInt(values[0]!)];
    return {
      In: isListed,
      NotIn: !isListed,
      Exists: value !== undefined,
      DoesNotExist: value === undefined,
      Gt: difference > 0,
      Lt: difference < 0,
    }[operator];
  };
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const parts = terms?.map(({ matchExpressions = [], matchFields = [] }) => [...matchExpressions, ...matchFields]);
  const isSelected = Object.entries(spec?.nodeSelector ?? {}).every(([key, value]) => set[key] === value);
  return isSelected && (parts?.some((part) => part.length > 0 && part.every(holds)) ?? true);
}
const listFeasibleNodes = (pod: Pod) =>
  labelSets.flatMap((set, n) => (canRunOn(pod, `node-${n}`, set) ? `node-${n}` : []));

await until("the policies", async () =>
  (await client.list(PlacementPolicies)).every((policy) => isConditionTrue(policy, "Registered")),
);

it("a patched pod can run only in its pool, and on every node there that it could run on before", async () => {
  const ca = await fetchIssuedCa(host);
  const ask = async (path: string, pod: Pod) =>
    JSON.parse((await post(webhook, ca, path, buildReview(pod))).text).response;
  let runnable = 0;

  await fc.assert(
    fc.asyncProperty(cases, async ([{ namespace, nodes, onConflict }, spec]) => {
      const pod = buildPod(namespace, spec);
      const wanted = listFeasibleNodes(pod).filter((name) => nodes.includes(name));
      const { allowed, patch } = await ask("/mutate", pod);
      if (!allowed) return void expect([onConflict, wanted]).toEqual(["Deny", []]);

      // With another library than the one that the webhook applies it with.
      const patched = fastJsonPatch.applyPatch(structuredClone(pod), JSON.parse(atob(patch)), true).newDocument;
      const possible = listFeasibleNodes(patched);
      expect(nodes).toEqual(expect.arrayContaining(possible));
      expect(possible).toEqual(expect.arrayContaining(wanted));
      expect([await ask("/mutate", patched), await ask("/validate", patched)]).toEqual(
        Array(2).fill({ uid: "1", allowed: true }),
      );
      if (possible.length > 0) runnable++;
    }),
    { numRuns: 500 },
  );
  expect(runnable).toBeGreaterThan(150);
});

it("the real scheduler agrees", async () => {
  const attempts = fc
    .sample(cases, 150)
    .map(([pool, spec]) =>
      client.create(Pods, buildPod(pool.namespace, spec)).catch((error) => expect(error.code).toBe(403)),
    );
  await Promise.all(attempts);
  const listAttempted = async () => {
    const pods = await client.list(Pods);
    return pods.every(({ status }) => status?.conditions?.length) && pods;
  };
  const pods = await until("the scheduler", listAttempted);
  for (const pod of pods) {
    const { nodes } = pools.find(({ namespace }) => namespace === pod.metadata.namespace)!;
    expect(pod.spec?.nodeName ? nodes.includes(pod.spec.nodeName) : listFeasibleNodes(pod).length === 0).toBe(true);
  }
  expect(pods.filter(({ spec }) => spec?.nodeName).length).toBeGreaterThan(50);
});
