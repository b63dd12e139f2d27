import { expect, it } from "vitest";
import { HELM, HELM_3, KIND, KUBERNETES, OPENTOFU, PROMTOOL } from "./pins.ts";

it.each([
  ["Kubernetes v1.34.0", "Kubernetes v1.35.0", KUBERNETES],
  ["v3.14.0+g3fc9f4b", "v3.13.3+gc8b9489", HELM],
  ["v4.2.0", "v5.0.0", HELM],
  ["v3.17.0", "v4.2.0", HELM_3],
  ["OpenTofu v1.10.0", "OpenTofu v1.9.4", OPENTOFU],
  ["promtool, version 3.1.0", "promtool, version 2.29.2", PROMTOOL],
  ["kind v0.31.0", "kind v0.30.0", KIND],
])("accepts %j from PATH, and not %j", (accepted, refused, { versionPattern }) => {
  expect([versionPattern.test(accepted), versionPattern.test(refused)]).toEqual([true, false]);
});
