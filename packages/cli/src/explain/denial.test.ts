import { expect, it } from "vitest";
import { diagnoseDenial } from "./denial.ts";

it.each([
  ['Error creating: admission webhook "w" denied the request: Not pool c. Use a.', "Not pool c. Use a."],
  ["exceeded quota: pods", "exceeded quota: pods"],
])("shows the denial %j as %j", (message, cause) => {
  expect(diagnoseDenial(message)).toMatchObject({ reason: "Denied", cause: `The pod was refused: ${cause}` });
});

it.each([
  ["exceeded quota: compute, requested: cpu=2", "own", "Raise the ResourceQuota compute in the pod's namespace"],
  ["exceeded quota: compute, requested: cpu=2", "host", "compute in the vCluster's namespace on the host"],
  ["failed quota: compute: must specify limits.cpu for: app", "own", "which the ResourceQuota compute"],
  ["maximum cpu usage per Container is 1, but limit is 2", "own", "LimitRange"],
  ["memory max limit to request ratio per Pod is 2, but provided ratio is 4", "own", "LimitRange"],
  ['violates PodSecurity "restricted:latest"', "own", "securityContext"],
  ['error looking up service account shop/ci: serviceaccount "ci" not found', "own", "Create the ServiceAccount ci"],
  ['failed calling webhook "policy.example.com": timeout', "host", "policy.example.com does not answer"],
  ["no", "host", "so that the host admits it"],
] as const)("the refusal %j by the %s cluster has the fix %j", (message, refuser, fix) => {
  expect(diagnoseDenial(message, refuser).fix).toContain(fix);
});
