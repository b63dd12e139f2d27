// Pools as users might write them, with values on both sides of each of Karpenter's rules.
import fc from "fast-check";

const oneOf = (...values: unknown[]) => fc.constantFrom(...values);
const some = (fields: Record<string, fc.Arbitrary<unknown>>, requiredKeys: string[] = []) =>
  fc.record(
    Object.fromEntries(
      Object.entries(fields).map(([name, value]) => [
        name,
        requiredKeys.includes(name) ? value : fc.oneof(fc.constant(undefined), value),
      ]),
    ),
  );
const many = (count: number) => Array.from({ length: count }, (_, index) => index);

const key = fc.constantFrom(
  "a",
  "example.org/b",
  "node-role.kubernetes.io/worker",
  "kubernetes.io/hostname",
  `${"d".repeat(253)}/c`,
  "karpenter.sh/nodepool",
  "sub.karpenter.sh/a",
  "mykarpenter.sh/a",
  "karpenter.sh",
  "karpenter.sh.example/a",
);
const value = oneOf("", "x", 7, true, "v".repeat(63));
const duration = oneOf("Never", "0s", "500ms", "1.5h", "1h30m", "2500000h", "2600000h", `1${"0".repeat(25)}s`);
const taints = fc.array(some({ key, value, effect: oneOf("NoSchedule", "NoExecute") }, ["key", "effect"]), {
  maxLength: 2,
});
const reasons = fc.array(oneOf("Empty", "Drifted", "Unhealthy"), { maxLength: 3 });
const nodes = oneOf(0, "05%", "100%", 2 ** 31 - 1);
const schedule = oneOf("@daily", " @hourly", "@every 1h", "0 9 * * mon-fri", "0\t9 * * *\n", "daily", "");
const budget = fc.oneof(
  some({ nodes, reasons }, ["nodes"]),
  fc.record({ nodes, schedule, duration: oneOf("8h", "1h30m", "90s", "3600s", "1.5h", "1d", "") }),
);
const budgets = fc.oneof(
  fc.array(budget, { maxLength: 2 }),
  oneOf(...[50, 51].map((count) => many(count).map(() => ({ nodes: 1 })))),
);
const common = {
  nodeLabels: fc.oneof(
    fc.dictionary(key, value, { maxKeys: 2 }),
    oneOf(...[90, 101].map((count) => Object.fromEntries(many(count).map((index) => [`l${index}`, "x"])))),
  ),
  taints,
  startupTaints: taints,
  limits: fc.dictionary(
    fc.constantFrom("cpu", "nodes", "example.org/gpu"),
    oneOf(0, 0.5, 1e21, "+5", "5.", "1e3", "1Ei"),
  ),
  expireAfter: duration,
  terminationGracePeriod: duration,
  deleteFirst: fc.boolean(),
};

export const writtenPool = fc
  .oneof(
    some({ ...common, weight: oneOf(0, 1, 100, 101), disruption: some({ consolidateAfter: duration, budgets }) }),
    some({ ...common, quantity: fc.constant(0), disruption: some({ budgets }) }, ["quantity"]),
  )
  .map((pool) => JSON.parse(JSON.stringify(pool)) as Record<string, unknown>);
