import type { Labels, TerraformSpec } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { Context } from "../context.ts";
import type { Stack } from "../stacks/record.ts";
import type { StackDraft, Stacks } from "../stacks/stacks.ts";
import { APPLY, buildProvider, buildResult, buildStack, DESTROY, FAILURE } from "../test-fixtures.ts";
import { applyStage } from "./stages.ts";
import type { EnvironmentStage } from "./templates.ts";

interface Given {
  stage?: EnvironmentStage;
  stack?: Partial<Stack>;
  /** The module's revision is its text. */
  terraform?: Partial<TerraformSpec>;
  reapply?: string;
  providerRef?: string;
  machines?: Stack[];
  providerID?: "native";
  properties?: Labels;
}

async function reconcile({
  stage = "infrastructure",
  stack,
  terraform,
  reapply,
  providerRef = "cloud",
  machines = [],
  providerID,
  properties,
}: Given) {
  const writes: [string, Partial<StackDraft>?][] = [];
  const stacks: Partial<Stacks> = {
    get: async () => stack && buildStack(stack, stage),
    listMachineStacks: async () => machines,
    create: async (_, draft) => void writes.push(["create", draft]),
    order: async (_, goal, draft) => void writes.push([goal, draft]),
    tearDown: async () => (writes.push(["tearDown"]), "going"),
  };
  const nodeEnvironmentTemplate = { inline: "first", kubernetes: { inline: "first" } };
  const provider = buildProvider({ nodeEnvironmentTemplate, ...terraform });
  const context = {
    stacks,
    providers: new Map([["cloud", { ...provider, spec: { ...provider.spec, providerID } }]]),
    modules: { resolve: async ({ inline }: { inline: string }) => ({ inline, revision: inline }) },
    host: { list: async () => [] },
  };
  const annotations = reapply ? { "nodeyard.dev/reapply": reapply } : undefined;
  const environment = {
    metadata: { namespace: "team", name: "blue.cloud", annotations },
    spec: { providerRef, tenant: "blue", properties },
  };
  const status = await applyStage(context as unknown as Context, environment, stage);
  return {
    status: status && `${status.phase} ${status.reason}`,
    verbs: writes.map(([verb]) => verb),
    draft: writes[0]?.[1],
  };
}

const applied = { order: APPLY, applied: buildResult(1) };
const failedAt = (at: string) => ({ order: APPLY, applied: buildResult(1, { failure: FAILURE, at }) });
const inBackOff = failedAt("2999-01-01T00:00:00Z");
const changed = { nodeEnvironmentTemplate: { inline: "second" } };

it.each<[string, Given, string | undefined, string[]]>([
  ["has no template", { terraform: { nodeEnvironmentTemplate: {} } }, undefined, []],
  ["has no provider", { providerRef: "deleted" }, "Failed ProviderNotFound", []],
  ["is new", {}, "Pending Applying", ["create"]],
  ["is being applied", { stack: { order: APPLY }, reapply: "1" }, "Pending Applying", []],
  ["was applied", { stack: applied }, "Available Applied", []],
  ["was applied from an older template", { stack: applied, terraform: changed }, "Available Applied", []],
  ["is to be reapplied", { stack: applied, reapply: "1" }, "Pending Applying", ["apply"]],
  ["has failed, and is in back-off", { stack: inBackOff }, "Failed ApplyFailed", []],
  ["has failed long ago", { stack: failedAt("2000-01-01T00:00:00Z") }, "Pending Applying", ["apply"]],
  ["has failed, and has a new template", { stack: inBackOff, terraform: changed }, "Pending Applying", ["apply"]],
  ["has failed, and is to be reapplied", { stack: inBackOff, reapply: "1" }, "Pending Applying", ["apply"]],
  [
    "is still being destroyed for an earlier environment",
    { stack: { order: DESTROY } },
    "Pending Applying",
    ["tearDown"],
  ],
  [
    "needs a kubeconfig that only another tenant has",
    { stage: "kubernetes", terraform: { tenantKubeconfigs: [{ claimNamespace: "other", secretName: "s" }] } },
    "Available NotGranted",
    [],
  ],
])("reconciles a stage that %s", async (_, given, status, verbs) => {
  expect(await reconcile(given)).toMatchObject({ status, verbs });
});

it.each([
  ["kubernetes", { name: "s", key: "k" }, "blue.cloud.team.kubernetes"],
  ["infrastructure", undefined, "blue.cloud.team.env"],
] as const)("gives the %s stage the kubeconfig %j and the workspace %s", async (stage, kubeconfig, workspace) => {
  const terraform = { tenantKubeconfigs: [{ claimNamespace: "team", secretName: "s", key: "k" }] };
  expect((await reconcile({ stage, terraform })).draft?.inputs).toMatchObject({
    kubeconfig,
    workspace,
    timeoutMs: 3_600_000,
  });
});

it("drops the plugins' lock file for a new apply, and keeps the rest of the journal", async () => {
  const stack = { ...applied, journal: { isDirty: true, lockFile: "old" } };
  const { draft } = await reconcile({ stack, reapply: "1" });
  expect([draft?.journal, draft?.subject?.reapply]).toEqual([{ isDirty: true }, "1"]);
});

it("takes the Kubernetes version from the newest machine that has one", async () => {
  const machines = [
    ["01", "v1.33.0"],
    ["03", undefined],
    ["02", "v1.34.0"],
  ].map(
    ([day, kubeVersion]) =>
      ({
        metadata: { creationTimestamp: `2026-01-${day}` },
        inputs: { vcluster: { kubeVersion } },
      }) as unknown as Stack,
  );
  expect((await reconcile({ machines })).draft?.inputs?.vcluster.kubeVersion).toBe("v1.34.0");
});

const CCM = "vcluster.com/ccm-enabled";
const withVariables = (vcluster: object) => ({ inputs: { inline: "first", vcluster } }) as unknown as Stack;
const withoutController = { ...applied, ...withVariables({ properties: { [CCM]: "false" } }) };
const native = { providerID: "native" } as const;

it.each<[string, Given, string | undefined]>([
  ["is new", {}, "false"],
  ["is new, with native IDs", native, "true"],
  ["is new, and turns it off", { ...native, properties: { [CCM]: "false" } }, "false"],
  ["still has a native ID", { machines: [withVariables({ nodeClaim: { spec: { nativeProviderID: true } } })] }, "true"],
  ["was applied without it", { stack: withoutController }, undefined],
  ["was applied before native IDs", { ...native, stack: withoutController, terraform: changed }, "true"],
  [
    "was applied with it turned off",
    { ...native, stack: withoutController, properties: { [CCM]: "false" } },
    undefined,
  ],
])("sets the cloud's controller for a stage that %s", async (_, given, expected) => {
  const { inline, vcluster } = (await reconcile(given)).draft?.inputs ?? {};
  expect([inline, (vcluster?.properties as Labels | undefined)?.[CCM]]).toEqual([expected && "first", expected]);
});
