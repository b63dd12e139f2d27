import type { Node, PersistentVolumeClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { PROVISIONER_NAME } from "./add-ons/local-path.ts";
import {
  Annotation,
  type PersistentVolume,
  planNodeAnnotations,
  selectProvisionerHost,
  type VolumeState,
} from "./local-volume-plan.ts";

const node = (name: string, status = "True", annotations = {}): Node => ({
  metadata: { name, annotations },
  status: { conditions: [{ type: "Ready", status }] },
});
const claim = (selected: string, volumeName?: string, provisioner = PROVISIONER_NAME): PersistentVolumeClaim => ({
  metadata: {
    name: "c",
    annotations: { [Annotation.claimProvisioner]: provisioner, [Annotation.selectedNode]: selected },
  },
  spec: { volumeName },
});
const volume = (on: string, phase: string, policy = "Delete", provisioner = PROVISIONER_NAME): PersistentVolume => ({
  metadata: { name: "v", annotations: { [Annotation.volumeProvisioner]: provisioner, [Annotation.volumeNode]: on } },
  spec: { persistentVolumeReclaimPolicy: policy },
  status: { phase },
});

it.each<[string, Partial<VolumeState> & { current?: string }, string | undefined]>([
  ["nothing waits", { current: "a", volumes: [volume("a", "Bound")], claims: [claim("a", "v")] }, undefined],
  ["a claim waits", { claims: [claim("b")] }, "b"],
  ["a claim waits for another provisioner", { claims: [claim("b", undefined, "csi")] }, undefined],
  ["a claim's node is gone", { claims: [claim("gone")] }, undefined],
  ["a volume is released", { volumes: [volume("b", "Released")] }, "b"],
  ["a volume is retained", { volumes: [volume("b", "Released", "Retain")] }, undefined],
  ["a released volume's node is gone", { volumes: [volume("gone", "Released")] }, undefined],
  ["it runs elsewhere already", { current: "a", claims: [claim("b")] }, "a"],
  ["its node has died", { current: "dead", claims: [claim("dead"), claim("b")] }, "b"],
])("the provisioner's host when %s", (_, { current, ...state }, expected) => {
  const nodes = [node("dead", "Unknown"), node("a"), node("b")];
  expect(selectProvisionerHost({ nodes, claims: [], volumes: [], ...state }, current)).toBe(expected);
});

const USERS = { [Annotation.doNotDisrupt]: "true" };
const OURS = { ...USERS, [Annotation.holdsVolumes]: "true" };
const REMOVAL = { [Annotation.doNotDisrupt]: null, [Annotation.holdsVolumes]: null };

it.each([
  ["gains a bound volume", {}, volume("a", "Bound"), [OURS]],
  ["holds a retained one", {}, volume("a", "Released", "Retain"), [OURS]],
  ["is annotated already", OURS, volume("a", "Bound"), []],
  ["holds another provisioner's", {}, volume("a", "Bound", "Delete", "csi"), []],
  ["holds one that is to be deleted", OURS, volume("a", "Released"), [REMOVAL]],
  ["has the user's annotation and a volume", USERS, volume("a", "Bound"), []],
  ["has the user's annotation and no volume", USERS, volume("b", "Bound"), []],
])("the patch for a node that %s", (_, annotations, held, expected) => {
  const patches = planNodeAnnotations({ nodes: [node("a", "True", annotations)], volumes: [held] });
  expect(patches.map((patch) => patch.annotations)).toEqual(expected);
});
