// Settings of the join that could not take effect with the chosen method and container runtime.
import type { Problem } from "../problem.ts";
import type { Config } from "./fields.ts";
import { DEFAULT_REGISTRY_CONFIG_PATH } from "./join-node.ts";
import { DEFAULT_VERSIONS } from "./join.ts";
import { getContainerRuntime, getRuntimeUnit } from "./runtime.ts";

const CONTAINERD = ["privateNodes", "joinNode", "containerd"];

export function* findKubeadmOnlySettings({ join, privateNodes: { joinNode } }: Config): Generator<Problem> {
  if (join.method === "kubeadm") return;
  const { caCertPath, skipPhases, nodeRegistration } = joinNode;
  const { ignorePreflightErrors, imagePullPolicy } = nodeRegistration;
  const kubeadmOnly = {
    caCertPath,
    skipPhases,
    "nodeRegistration.ignorePreflightErrors": ignorePreflightErrors,
    "nodeRegistration.imagePullPolicy": imagePullPolicy,
  };
  for (const [key] of Object.entries(kubeadmOnly).filter(([, value]) => value?.length)) {
    const message = `applies only to kubeadm, and join.method is ${join.method}. Remove it.`;
    yield { path: ["privateNodes", "joinNode", ...key.split(".")], message };
  }
}

export function* findJoinProblems(config: Config): Generator<Problem> {
  const { join, privateNodes } = config;
  const settings = { join, joinNode: privateNodes.joinNode };
  const runtime = getContainerRuntime(settings);
  if (runtime === "other") yield* findUnusedContainerdSettings(config);
  if (runtime === "built-in") yield* findUnusedAgentSettings(config);
  if (join.proxy && !getRuntimeUnit(settings)) {
    yield {
      path: ["join", "proxy"],
      message: "cannot reach the runtime at criSocket. Set the proxy in the image, and remove this.",
    };
  }
  for (const name of ["containerd", "runc", "cniPlugins"] as const) {
    const isInstalled = join.method === "kubeadm" && (name === "cniPlugins" || settings.joinNode.containerd.enabled);
    if (isInstalled || join.install.versions[name] === DEFAULT_VERSIONS[name]) continue;
    const cause = join.method === "kubeadm" ? "containerd.enabled is false" : `${join.method} brings its own`;
    yield { path: ["join", "install", "versions", name], message: `is never installed, because ${cause}. Remove it.` };
  }
  for (const [index, pool] of join.skipCloudInitFor.entries()) {
    if (privateNodes.autoNodes?.some(({ name }) => name === pool) === false) {
      yield {
        path: ["join", "skipCloudInitFor", index],
        message: "is not a pool in autoNodes. Correct the name, or remove it.",
      };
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
    yield {
      path: [...CONTAINERD, ...key.split(".")],
      message: `cannot take effect, because ${cause}. Set it in the image, and remove it here.`,
    };
  }
}

/** An agent writes containerd's files itself, from a registries.yaml that has no key for these. */
function* findUnusedAgentSettings({ join, privateNodes }: Config): Generator<Problem> {
  const { enabled, registry } = privateNodes.joinNode.containerd;
  const subject = `the containerd that is built into ${join.method}`;
  const unsupported = `cannot be set for ${subject}. Remove it.`;
  if (!enabled) {
    yield {
      path: [...CONTAINERD, "enabled"],
      message: `does not switch off ${subject}. Name the other runtime in nodeRegistration.criSocket.`,
    };
  }
  if (registry.configPath !== DEFAULT_REGISTRY_CONFIG_PATH)
    yield { path: [...CONTAINERD, "registry", "configPath"], message: unsupported };
  for (const [name, mirror] of Object.entries(registry.mirrors)) {
    for (const [index, { capabilities, overridePath, caCert }] of [mirror, ...mirror.hosts].entries()) {
      const path = [...CONTAINERD, "registry", "mirrors", name, ...(index > 0 ? ["hosts", index - 1] : [])];
      // A node never pushes.
      if (!capabilities.includes("pull") || !capabilities.includes("resolve"))
        yield { path: [...path, "capabilities"], message: unsupported };
      if (overridePath) yield { path: [...path, "overridePath"], message: unsupported };
      if (caCert.length > 1)
        yield {
          path: [...path, "caCert"],
          message: `can have one file for ${subject}. Put the certificates into one.`,
        };
    }
  }
}
