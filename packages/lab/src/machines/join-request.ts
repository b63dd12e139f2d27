import { gunzipSync } from "node:zlib";
import type { Taint } from "@nodeyard/types";
import { parse } from "yaml";

/** What a machine's cloud-init data tells kubeadm. */
export interface JoinRequest {
  endpoint: string;
  token: string;
  caCertHashes: string[];
  nodeName?: string;
  taints: Taint[];
  kubeletFlags: Record<string, string | undefined>;
}

interface JoinConfiguration {
  discovery: { bootstrapToken: { apiServerEndpoint: string; token: string; caCertHashes: string[] } };
  nodeRegistration?: { name?: string; taints?: Taint[]; kubeletExtraArgs?: { name: string; value: string }[] };
}

interface CloudConfig {
  runcmd?: (string | string[])[];
  write_files?: { path: string; content: string; encoding?: string }[];
}

function parseCloudConfig(userdata: string): CloudConfig | null {
  return userdata.startsWith("#cloud-config\n") ? (parse(userdata, { version: "1.1" }) as CloudConfig | null) : null;
}

/** Follows the data as a machine would: from a command or its script, to the file that it names. Undefined if it joins nothing. */
export function parseJoinRequest(userdata: string): JoinRequest | undefined {
  const cloudConfig = parseCloudConfig(userdata);
  const findFile = (wanted?: string): { content: string } | undefined =>
    cloudConfig?.write_files?.find(({ path }) => path === wanted);
  const commands = (cloudConfig?.runcmd ?? []).map((command) => [command].flat().join(" "));
  const scripts = commands.map((command) => findFile(/^sh (\S+)$/.exec(command)?.[1])?.content ?? command);
  const file = findFile(/kubeadm join --config (\S+)/.exec(scripts.join("\n"))?.[1]);
  if (!file) return undefined;

  const { discovery, nodeRegistration = {} } = parse(file.content, { version: "1.1" }) as JoinConfiguration;
  const { apiServerEndpoint: endpoint, token, caCertHashes } = discovery.bootstrapToken;
  const { name: nodeName, taints = [], kubeletExtraArgs = [] } = nodeRegistration;
  const kubeletFlags = Object.fromEntries(kubeletExtraArgs.map(({ name, value }) => [name, value]));
  // A kubelet adds these up.
  const labels = kubeletExtraArgs.filter(({ name }) => name === "node-labels").map(({ value }) => value);
  if (labels.length > 0) kubeletFlags["node-labels"] = labels.join(",");
  return { endpoint, token, caCertHashes, nodeName, taints, kubeletFlags };
}

/** The version of Kubernetes that the join would download if the machine had another. */
export function findJoinVersion(userdata: string): string | undefined {
  const texts = (parseCloudConfig(userdata)?.write_files ?? []).map(({ content, encoding }) =>
    encoding === "gz+b64" ? gunzipSync(Buffer.from(content, "base64")).toString() : content,
  );
  return /\/release\/v(\d+\.\d+\.\d+)\/bin\//.exec(texts.join("\n"))?.[1];
}
