import { expect, it } from "vitest";
import { createRecordingClient, fakeClaim, fakeLister, fakeNode, silentLog } from "../test-fixtures.ts";
import { deleteOnceDrained } from "./node-drain.ts";

const pod = { metadata: { name: "a" } };
const DELETE = ["patch MachineClaim nodeyard.dev/skip-drain", "delete MachineClaim"];
const otherNode = { ...fakeNode(), spec: { providerID: "nodeyard://team/other" } };

it.each([
  [
    "drains a node that has a pod, and keeps the claim",
    {},
    { Node: fakeNode(), Pod: pod },
    ["get Node", "list Pod", "patch Node", "delete Node"],
  ],
  ["deletes the claim of an empty node", {}, { Node: fakeNode() }, ["get Node", "list Pod", ...DELETE]],
  ["leaves another machine's node of the same name alone", {}, { Node: otherNode, Pod: pod }, ["get Node", ...DELETE]],
  [
    "reads nothing once the drain is skipped",
    { skipDrain: "true" },
    { Node: fakeNode(), Pod: pod },
    ["delete MachineClaim"],
  ],
])("Delete %s", async (_, annotations, live, expected) => {
  const calls: string[] = [];
  const client = createRecordingClient(calls, live);
  await deleteOnceDrained(
    { host: client, tenant: client, nodes: fakeLister(), log: silentLog },
    fakeClaim({ annotations }),
  );
  expect(calls).toEqual(expected);
});
