import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { findJoinVersion, parseJoinRequest } from "./join-request.ts";

const configuration = {
  discovery: { bootstrapToken: { apiServerEndpoint: "api.invalid:6443", token: "a.b", caCertHashes: ["sha256:c"] } },
  nodeRegistration: { name: "node", kubeletExtraArgs: [{ name: "max-pods", value: "5" }] },
};
const files = [
  { path: "/join.yaml", content: JSON.stringify(configuration) },
  { path: "/join.sh", content: "set -e\nkubeadm join --config /join.yaml\n" },
];
const buildUserdata = (command: unknown) =>
  `#cloud-config\n${JSON.stringify({ write_files: files, runcmd: [command] })}`;

it.each([["kubeadm join --config /join.yaml"], [["kubeadm", "join", "--config", "/join.yaml"]], [["sh", "/join.sh"]]])(
  "follows the command %j to its configuration",
  (command) => {
    expect(parseJoinRequest(buildUserdata(command))).toEqual({
      endpoint: "api.invalid:6443",
      token: "a.b",
      caCertHashes: ["sha256:c"],
      nodeName: "node",
      taints: [],
      kubeletFlags: { "max-pods": "5" },
    });
  },
);

it.each([
  ["no header", buildUserdata("sh /join.sh").replace("#cloud-config", "#")],
  ["no content", "#cloud-config\n"],
  ["a script that nothing runs", buildUserdata("true")],
  ["a missing file", buildUserdata("kubeadm join --config /other.yaml")],
])("finds no join in data with %s", (_, userdata) => expect(parseJoinRequest(userdata)).toBeUndefined());

it.each([
  ["url=https://dl.k8s.io/release/v1.33.4/bin/linux/$arch/kubelet", "1.33.4"],
  ["url=https://github.com/opencontainers/runc/releases/download/v1.3.0/runc.$arch", undefined],
])("finds the version of Kubernetes in %j, also if it is compressed", (content, version) => {
  for (const file of [{ content }, { content: gzipSync(content).toString("base64"), encoding: "gz+b64" }])
    expect(findJoinVersion(`#cloud-config\n${JSON.stringify({ write_files: [file] })}`)).toBe(version);
});
