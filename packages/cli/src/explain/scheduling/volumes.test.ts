import { formatSelector } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildEvent, buildPod } from "../test-fixtures.ts";
import { diagnoseResourceClaims } from "./resource-claims.ts";
import { buildVolumeConstraints, diagnoseProvisioning, diagnoseVolumes, type VolumeState } from "./volumes.ts";

const buildState = (rest: object): VolumeState => ({ name: "data", isEphemeral: false, events: [], ...rest });
const buildClaim = (spec: object = {}, metadata: object = {}) => ({
  metadata: { namespace: "shop", name: "data", ...metadata },
  spec: {
    storageClassName: "disks",
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "2Gi" } },
    ...spec,
  },
});
const buildVolume = (spec: object = {}, zone?: string) => ({
  metadata: { name: "pv" },
  spec: {
    storageClassName: "disks",
    accessModes: ["ReadWriteOnce"],
    capacity: { storage: "2Gi" },
    nodeAffinity: zone && {
      required: { nodeSelectorTerms: [{ matchExpressions: [{ key: "zone", operator: "In", values: [zone] }] }] },
    },
    ...spec,
  },
});
const claim = buildClaim();
const bound = buildClaim({ volumeName: "pv" }, { annotations: { "pv.kubernetes.io/bind-completed": "yes" } });
const immediate = { metadata: { name: "disks" }, provisioner: "csi.example.com", volumeBindingMode: "Immediate" };
const delayed = { ...immediate, volumeBindingMode: "WaitForFirstConsumer" };
const offering = (...offered: object[]) => ({ claim, storageClass: delayed, offered });
const events = [
  buildEvent("ExternalProvisioning", "waiting"),
  { ...buildEvent("ProvisioningFailed", "no space"), type: "Warning" },
];

it.each<[string, object, string?, string?]>([
  ["is bound", { claim: bound, volume: buildVolume() }],
  ["waits for its first consumer", { claim, storageClass: delayed }],
  ["waits for it, with a volume on offer", offering(buildVolume())],
  ["waits for it, with a volume kept for it", offering(buildVolume({ claimRef: { namespace: "shop", name: "data" } }))],
  ["is missing", {}, "VolumeClaimNotFound", "namespace shop"],
  [
    "is ephemeral and refused",
    { isEphemeral: true, events: [buildEvent("FailedBinding", "exceeded quota")] },
    "VolumeClaimNotFound",
    "exceeded quota",
  ],
  ["is ephemeral and another's", { isEphemeral: true, claim }, "VolumeInUse", "not made for this pod"],
  [
    "is ephemeral and its own",
    { isEphemeral: true, claim: buildClaim({}, { ownerReferences: [{ uid: "web" }] }), storageClass: delayed },
  ],
  ["is being deleted", { claim: buildClaim({}, { deletionTimestamp: "now" }) }, "VolumeClaimDeleting"],
  ["has lost its volume", { claim: bound }, "VolumeNotBound", "lost its PersistentVolume pv"],
  [
    "is another pod's alone",
    { claim: bound, volume: buildVolume(), user: buildPod({}, { name: "old" }) },
    "VolumeInUse",
    "shop/old",
  ],
  [
    "names a volume",
    { claim: buildClaim({ volumeName: "pv" }), storageClass: delayed },
    "VolumeNotBound",
    "waits for the PersistentVolume pv",
  ],
  ["has no class", { claim: buildClaim({ storageClassName: undefined }) }, "VolumeNotBound", "no default"],
  ["wants no class", { claim: buildClaim({ storageClassName: "" }) }, "VolumeNotBound", "no StorageClass, and no free"],
  ["has a class that is missing", { claim }, "StorageClassNotFound", "disks"],
  ["is not provisioned", { claim, storageClass: immediate, events }, "VolumeNotBound", "no space"],
  ["is offered a small volume", offering(buildVolume({ capacity: { storage: "1Gi" } })), "VolumeNotBound", "no free"],
  ["is offered a taken volume", offering(buildVolume({ claimRef: { name: "other" } })), "VolumeNotBound", "no free"],
  ["is offered another class", offering(buildVolume({ storageClassName: "tape" })), "VolumeNotBound", "no free"],
  ["is offered another mode", offering(buildVolume({ accessModes: ["ReadOnlyMany"] })), "VolumeNotBound", "no free"],
])("a claim that %s", (_, state, reason, cause = "") => {
  const diagnosis = diagnoseVolumes(buildPod(), [buildState(state)]);
  expect([diagnosis?.reason, diagnosis?.cause ?? ""]).toEqual([reason, expect.stringContaining(cause)]);
});

it("blames the provisioner of a delayed claim only once a node is chosen", () => {
  const chosen = buildClaim({}, { annotations: { "volume.kubernetes.io/selected-node": "n" } });
  const results = [claim, chosen].map(
    (each) => diagnoseProvisioning([buildState({ claim: each, storageClass: delayed })])?.cause,
  );
  expect(results).toEqual([undefined, expect.stringMatching(/node n, and csi.example.com/)]);
});

const allowedTopologies = [{ matchLabelExpressions: [{ key: "zone", values: ["a", "b"] }] }];

it.each<[object, string[] | undefined]>([
  [{ claim: bound, volume: buildVolume() }, undefined],
  [{ claim: bound, volume: buildVolume({}, "a") }, ["zone=a"]],
  [{ claim, storageClass: delayed }, undefined],
  [{ claim, storageClass: { ...delayed, allowedTopologies } }, ["zone in (a,b)"]],
  [offering(buildVolume({}, "a"), buildVolume({}, "b")), ["zone=a", "zone=b"]],
  [offering(buildVolume({}, "a"), buildVolume()), undefined],
])("a volume confines its pod (%#) to %j", (state, expected) => {
  expect(buildVolumeConstraints([buildState(state)])[0]?.selectors.map(formatSelector)).toEqual(expected);
});

it.each([
  [{ resourceClaimName: "gpu" }, [], undefined],
  [{ resourceClaimName: "gup" }, [], "Its ResourceClaim gup does not exist."],
  [{ resourceClaimTemplateName: "t" }, [{ name: "c", resourceClaimName: "gpu" }], undefined],
  [{ resourceClaimTemplateName: "t" }, [], "No ResourceClaim has been made for it from the ResourceClaimTemplate t."],
])("the resource claim %j with the status %j", (source, resourceClaimStatuses, cause) => {
  const pod = buildPod({ resourceClaims: [{ name: "c", ...source }] }, {}, { resourceClaimStatuses });
  expect(diagnoseResourceClaims(pod, ["gpu"])?.cause).toBe(cause);
});
