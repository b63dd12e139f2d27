import { expect, it } from "vitest";
import { buildSpareReport } from "./report.ts";

const spare = { count: 4, resources: { cpu: "1", memory: "1Gi" } };
const machine = { cost: 0.4, allocatable: { cpu: "8", memory: "16Gi" } };

it("counts an idle machine in full, and one in use by its largest share", () => {
  const machines = [
    { ...machine, name: "idle", placeholders: 2, isIdle: true },
    { ...machine, name: "used", placeholders: 2, isIdle: false },
  ];
  expect(buildSpareReport(spare, { machines, size: spare.resources, supplies: [] })).toEqual({
    ...spare,
    ready: 4,
    cost: 0.5,
    machines: ["idle"],
  });
});

it("gives a quota's refusal as one short line", () => {
  const conditions = [{ type: "ReplicaFailure", status: "True", message: `exceeded quota\n${"a".repeat(1000)}` }];
  const deployment = { metadata: { name: "a" }, status: { conditions } };
  const { reason, message } = buildSpareReport(spare, {
    machines: [],
    size: spare.resources,
    supplies: [],
    deployment,
  });
  expect([reason, message]).toEqual(["PlaceholdersRefused", expect.stringMatching(/: exceeded quota a{285}\.\.\.$/)]);
});
