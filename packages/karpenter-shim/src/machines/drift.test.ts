import { configSchema } from "@nodeyard/config/karpenter-shim";
import { ClaimAnnotation, type MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { Context } from "../informers.ts";
import { resolveSettings } from "../settings.ts";
import { findDrift } from "./drift.ts";

it.each([
  [undefined, "KubernetesVersionChanged"],
  [{ enabled: true }, "KubernetesVersionChanged"],
  [{ enabled: false }, undefined],
])("with autoUpgrade %j, a node of an older version has the drift %s", (autoUpgrade, expected) => {
  const autoNodes = [{ provider: "vms", dynamic: [{ name: "a" }] }];
  const context = {
    settings: resolveSettings(configSchema.parse({ privateNodes: { autoUpgrade, autoNodes } }), "team"),
    catalogue: { resolve: (pool: unknown) => ({ pool, types: [{ name: "small" }] }) },
    joinCheck: { target: { version: "v1.34.0" } },
    nodes: { lookUp: () => [] },
  };
  const claim = {
    metadata: { name: "m", annotations: { [ClaimAnnotation.version]: "v1.33.0" } },
    spec: { pool: "a", providerRef: "vms", typeRef: "small" },
  };
  expect(findDrift(context as unknown as Context, claim as unknown as MachineClaim)).toBe(expected);
});
