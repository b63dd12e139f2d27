import { type CapiMachine, type InfrastructureMachine, namespaced } from "@nodeyard/types";
import { expect, it } from "vitest";
import { selectNextToDelete } from "./destroy.ts";

const resource = namespaced<InfrastructureMachine>("example.org/v1", "TestMachine");
const fresh = { metadata: { name: "m1" } } as CapiMachine;
const kept = { metadata: { name: "m1", finalizers: ["machine.cluster.x-k8s.io"] } } as CapiMachine;
const infrastructure = { metadata: { name: "m1" } };

it.each([
  ["the Machine, so that its hooks run", { capiMachine: kept, infrastructure }, "Machine"],
  [
    "the infrastructure machine, if the Machine would go at once",
    { capiMachine: fresh, infrastructure },
    "TestMachine",
  ],
  ["an infrastructure machine that has no Machine", { infrastructure }, "TestMachine"],
  ["a Machine that has no infrastructure machine", { capiMachine: fresh }, "Machine"],
  ["nothing, if both are gone", {}, undefined],
])("the next to be deleted is %s", (_, found, kind) => {
  expect(selectNextToDelete({ ...found, resource })?.resource.kind).toBe(kind);
});
