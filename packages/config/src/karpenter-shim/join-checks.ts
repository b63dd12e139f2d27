// Settings of the join that could not take effect with the chosen method and container runtime.
import type * as z from "zod";
import { DEFAULT_REGISTRY_CONFIG_PATH } from "./join-node.ts";
import { DEFAULT_VERSIONS } from "./join.ts";
import { getContainerRuntime, getRuntimeUnit } from "./runtime.ts";
import type { Config } from "./schema.ts";

type Problem = [path: PropertyKey[], message: string];

const CONTAINERD = ["privateNodes", "joinNode", "containerd"];

export function checkJoinSettings(config: Config, context: z.RefinementCtx): void {
  // After a mistake in a value, zod comes here with what was written in its place.
  if (context.issues.length > 0) return;
  for (const [path, message] of findProblems(config)) context.addIssue({ code: "custom", path, message });
}

function* findProblems(config: Config): Generator<Problem> {
  const { join, privateNodes } = config;
  const settings = { join, joinNode: privateNodes.joinNode };
  const runtime = getContainerRuntime(settings);
  if (runtime === "other") yield* findUnusedContainerdSettings(config);
  if (runtime === "built-in") yield* findUnusedAgentSettings(config);
  if (join.proxy && !getRuntimeUnit(settings)) {
    yield [["join", "proxy"], "cannot reach the runtime at criSocket. Set the proxy in the image, and remove this."];
  }
  for (const name of ["containerd", "runc", "cniPlugins"] as const) {
    const isInstalled = join.method === "kubeadm" && (name === "cniPlugins" || settings.joinNode.containerd.enabled);
    if (isInstalled || join.install.versions[name] === DEFAULT_VERSIONS[name]) continue;
    const cause = join.method === "kubeadm" ? "containerd.enabled is false" : `${join.method} brings its own`;
    yield [["join", "install", "versions", name], `is never installed, because ${cause}. Remove it.`];
  }
  for (const [index, pool] of join.skipCloudInitFor.entries()) {
    if (privateNodes.autoNodes?.some(({ name }) => name === pool) === false) {
      yield [["join", "skipCloudInitFor", index], "is no pool of autoNodes. Correct the name, or remove it."];
    }
  }
}

function* findUnusedContainerdSettings({ privateNodes }: Config): Generator<Problem> {
  const { enabled, pauseImage, registry } = privateNodes.joinNode.containerd;
  const cause = enabled ? "nodeRegistration.criSocket names another runtime" : "containerd.enabled is false";
  const isSet = {
    pauseImage: pauseImage !== undefined,
    "registry.configPath": registry.configPath !== DEFAULT_REGISTRY_CONFIG_PATH,
    "registry.mirrors": Object.keys(registry.mirrors).length > 0,
    "registry.auth": Object.keys(registry.auth).length > 0,
  };
  for (const [key] of Object.entries(isSet).filter(([, value]) => value)) {
    yield [
      [...CONTAINERD, ...key.split(".")],
      `cannot take effect, because ${cause}. Set it in the image, and remove it here.`,
    ];
  }
}

/** An agent writes containerd's files itself, from a registries.yaml that has no key for these. */
function* findUnusedAgentSettings({ join, privateNodes }: Config): Generator<Problem> {
  const { enabled, registry } = privateNodes.joinNode.containerd;
  const subject = `the containerd that is built into ${join.method}`;
  const unsupported = `cannot be set for ${subject}. Remove it.`;
  if (!enabled) {
    yield [
      [...CONTAINERD, "enabled"],
      `does not switch off ${subject}. Name the other runtime in nodeRegistration.criSocket.`,
    ];
  }
  if (registry.configPath !== DEFAULT_REGISTRY_CONFIG_PATH)
    yield [[...CONTAINERD, "registry", "configPath"], unsupported];
  for (const [name, mirror] of Object.entries(registry.mirrors)) {
    for (const [index, { capabilities, overridePath, caCert }] of [mirror, ...mirror.hosts].entries()) {
      const path = [...CONTAINERD, "registry", "mirrors", name, ...(index > 0 ? ["hosts", index - 1] : [])];
      // A node never pushes.
      if (!capabilities.includes("pull") || !capabilities.includes("resolve"))
        yield [[...path, "capabilities"], unsupported];
      if (overridePath) yield [[...path, "overridePath"], unsupported];
      if (caCert.length > 1)
        yield [[...path, "caCert"], `can have one file for ${subject}. Put the certificates into one.`];
    }
  }
}
