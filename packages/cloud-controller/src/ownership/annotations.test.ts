import { configSchema } from "@nodeyard/config/cloud-controller";
import { expect, it } from "vitest";
import { diffOwnerAnnotations, findOtherOwner, listOwnerKeys } from "./annotations.ts";

const [BALANCERS, NODES] = ["nodeyard.dev/owner-of-load-balancers", "nodeyard.dev/owner-of-nodes"];
const annotated = (annotations: Record<string, string>) => ({ metadata: { name: "kubernetes", annotations } });
const listKeys = (values: object) => listOwnerKeys(configSchema.parse(values));

it.each([
  [{}, [BALANCERS]],
  [{ claimNamespace: "claims" }, [BALANCERS, NODES]],
  [{ claimNamespace: "claims", loadBalancer: { backEnd: "none" } }, [NODES]],
  [{ loadBalancer: { backEnd: "none" } }, []],
])("an install with %j needs the annotations %j", (values, keys) => {
  expect(listKeys(values)).toEqual(keys);
});

it("each load balancer class has its own annotation", () => {
  const keys = [undefined, "a/b", "a/c"].flatMap((name) => listKeys({ loadBalancer: { class: name } }));
  expect(new Set(keys).size).toBe(3);
});

it.each<[Record<string, string>, RegExp | undefined]>([
  [{}, undefined],
  [{ [BALANCERS]: "me" }, undefined],
  [{ [NODES]: "other" }, undefined],
  [
    { [BALANCERS]: "other" },
    /cloud-controller "other", and this is "me".* default nodeyard.dev\/owner-of-load-balancers-$/,
  ],
  [{ [BALANCERS]: "x".repeat(1000) }, /"x{200}", and/],
])("finds another owner only of its own jobs (%#)", (annotations, message) => {
  expect(findOtherOwner(annotated(annotations), [BALANCERS], "me")).toEqual(message && expect.stringMatching(message));
});

it.each<[Record<string, string>, string[], object]>([
  [{}, [NODES], { [NODES]: "me" }],
  [{ [NODES]: "me" }, [NODES], {}],
  [{ [BALANCERS]: "me" }, [NODES], { [BALANCERS]: null, [NODES]: "me" }],
  [{ [BALANCERS]: "other", [NODES]: "me", unrelated: "me" }, [], { [NODES]: null }],
])("from %j, the jobs %j need the patch %j", (annotations, keys, patch) => {
  expect(diffOwnerAnnotations(annotated(annotations), keys, "me")).toEqual(patch);
});
