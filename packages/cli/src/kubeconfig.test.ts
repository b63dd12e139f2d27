import { expect, it } from "vitest";
import type { ClusterFlags } from "./cluster-flags.ts";
import { buildKubeconfig, type KubeconfigFile, resolveContext } from "./kubeconfig.ts";

const first = { path: "/a/config", config: buildKubeconfig("a", { server: "https://a" }, { token: "a" }) };
const second: KubeconfigFile = {
  path: "/b/config",
  config: {
    "current-context": "b",
    clusters: [
      { name: "a", cluster: { server: "https://shadowed" } },
      { name: "b", cluster: { server: "https://b", "certificate-authority": "pki/ca.pem" } },
    ],
    users: [{ name: "b", user: { tokenFile: "../token", "client-key": "/etc/key" } }],
    contexts: [
      { name: "b", context: { cluster: "b", user: "b", namespace: "shop" } },
      { name: "anonymous", context: { cluster: "a", namespace: "" } },
    ],
  },
};
const A = { cluster: { server: "https://a" }, user: { token: "a" }, namespace: "default" };
const B = {
  cluster: { server: "https://b", "certificate-authority": "/b/pki/ca.pem" },
  user: { tokenFile: "/token", "client-key": "/etc/key" },
  namespace: "shop",
};

it.each<[string, ClusterFlags, object]>([
  ["the first file's context and entries", {}, A],
  ["paths from the folder of the file that has them", { context: "b" }, B],
  ["--cluster over the context's", { cluster: "b" }, { ...A, cluster: B.cluster }],
  ["--user over the context's", { user: "b" }, { ...A, user: B.user }],
  ["--server over the cluster's", { server: "https://c" }, { ...A, cluster: { server: "https://c" } }],
  ["--token alone, without the user's own credentials", { context: "b", token: "t" }, { ...B, user: { token: "t" } }],
  ["--token for a context that has no user", { context: "anonymous", token: "t" }, { ...A, user: { token: "t" } }],
])("takes %s", (_, flags, expected) => {
  expect(resolveContext([first, second], flags)).toEqual(expected);
});

it("takes the current context from the first file that sets one", () => {
  expect(resolveContext([{ path: "/empty", config: { "current-context": "" } }, second], {})).toEqual(B);
});

it.each<[KubeconfigFile[], ClusterFlags, string]>([
  [[first, second], { context: "c" }, 'no context "c". Write --context with one of a, b, anonymous.'],
  [[first], { cluster: "b" }, 'no cluster "b". Write --cluster with one of a.'],
  [[first, second], { context: "anonymous" }, "no current user. Write --user with one of a, b."],
  [[{ path: "/empty", config: {} }], {}, "no current context. Pass another with --kubeconfig."],
])("names what is missing (%#)", (files, flags, message) => {
  expect(() => resolveContext(files, flags)).toThrow(`The kubeconfig has ${message}`);
});
