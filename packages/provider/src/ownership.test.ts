import { expect, it } from "vitest";
import type { Machine } from "./back-end.ts";
import { buildOriginAnnotations, getOwnerLabels, selectUnknown } from "./ownership.ts";

const buildProvider = (uid: string, name = "vms") => ({ metadata: { name, uid }, spec: {} });

function vm(name: string, provider?: ReturnType<typeof buildProvider>, vmName = name) {
  const machine = { claim: { metadata: { namespace: "claims", name, uid: name }, spec: { typeRef: "t" } } } as Machine;
  const annotations = provider && buildOriginAnnotations(provider, machine);
  return { metadata: { name: vmName, labels: getOwnerLabels(machine), annotations } };
}

const [current, restored, foreign] = [buildProvider("now"), buildProvider("before"), buildProvider("another host's")];

it.each([
  ["one of this provider", [vm("a", current), vm("known", current)], ["a"]],
  ["none of another host whose provider has the same name", [vm("a", foreign), vm("known", current)], []],
  ["none of another provider", [vm("a", buildProvider("other", "gpus"))], []],
  ["one from before the provider was restored", [vm("a", restored), vm("known", restored)], ["a"]],
  ["one of release 0.1 only for its claim", [vm("a"), vm("claimed"), vm("known")], ["claimed"]],
  ["no clone", [vm("a", current, "copy")], []],
])("of the VMs that nothing accounts for, it selects %s", (_, vms, names) => {
  const known = { hasMachine: (id: string) => id === "known", hasClaim: (key: string) => key === "claims/claimed" };
  expect(selectUnknown(vms, current, known).map(({ metadata }) => metadata.name)).toEqual(names);
});
