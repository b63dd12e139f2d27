import { gzipSync } from "node:zlib";
import { quoteShell } from "@nodeyard/types";
import { expect, it } from "vitest";
import { listJoinSecrets } from "./join-secrets.ts";

const NAME = "gpu-3f9a1c0b72de";
const inCloudConfig = (config: object) => ({ userdata: `#cloud-config\n${JSON.stringify(config)}`, script: "" });
const inHook = (command: string) => ({ userdata: "", script: `hook ${quoteShell(command)}` });

it.each([
  ["a user's password", inCloudConfig({ users: [{ name: "a", plain_text_passwd: "two words" }] }), "two words"],
  ["a password that is a number", inCloudConfig({ password: 123_456 }), "123456"],
  ["chpasswd's list", inCloudConfig({ chpasswd: { list: "root:hunter\nops:other" } }), "hunter"],
  ["a file with a telling name", inCloudConfig({ write_files: [{ path: "/etc/a/token", content: "plain" }] }), "plain"],
  [
    "a file in base64",
    inCloudConfig({ write_files: [{ path: "/etc/a", encoding: "b64", content: btoa("secret: hunter") }] }),
    "hunter",
  ],
  ["a command", inCloudConfig({ runcmd: [["register", "Zk3vQ9xLm2Pw8RtY"]] }), "Zk3vQ9xLm2Pw8RtY"],
  ["an activation key", inHook("attach 0b7e5c1a-3f52-4c0e-9a44-6d1f0c2b8e11"), "0b7e5c1a-3f52-4c0e-9a44-6d1f0c2b8e11"],
  ["a hook's variable", inHook("PASSWORD='two words' login"), "two words"],
  ["what a hook pipes into a login", inHook("echo hunter | docker login --password-stdin"), "hunter"],
  ["what it pipes into chpasswd", inHook("echo 'root:hunter' | chpasswd"), "hunter"],
  ["a webhook's path", inHook("curl https://chat.example/hooks/Zk3vQ9xLm2Pw8RtY"), "Zk3vQ9xLm2Pw8RtY"],
  ["a proxy's address, decoded", inHook("export http_proxy=http://me:p%40ss%2Fw@proxy:3128"), "p@ss/w"],
  ["a registry's table", { userdata: "", script: `auth=${quoteShell('[a]\npassword = "it\'s \\"x\\""')}` }, `it's "x"`],
  ["a YAML value with spaces", inHook("cat >a <<END\nauth:\n  password: two words\nEND"), "two words"],
  [
    "a YAML file's quotes",
    inCloudConfig({ write_files: [{ path: "/a.yaml", content: "{ password: '#it''s' }" }] }),
    "#it's",
  ],
  ["data that is no YAML", { userdata: "{[ password=hunter", script: "" }, "hunter"],
])("finds the secret in %s", (_, join, secret) => {
  expect(listJoinSecrets(join, [NAME])).toContain(secret);
});

it("takes nothing for a secret that an operator needs to read", () => {
  const script = `state=/var/lib/nodeyard/${NAME}
auth=$(printf %s "$auth")
fetch https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubelet.sha256 && sha256sum cni-plugins-linux-amd64-v1.7.1.tgz
apiServerEndpoint: api.team-a.example:6443
bootstrapToken:
  caCertHashes: [sha256:${"ab12".repeat(16)}]
pins=${"ab12".repeat(16)}
taints: [{key: nvidia.com/gpu}]
kind: JoinConfiguration`;
  const file = { path: "/join.sh", encoding: "gz+b64", content: gzipSync(script).toString("base64") };
  const { userdata } = inCloudConfig({
    ssh_pwauth: false,
    lock_passwd: false,
    chpasswd: { list: "root:RANDOM" },
    write_files: [file],
  });
  expect(listJoinSecrets({ userdata, script }, [NAME])).toEqual([]);
});
