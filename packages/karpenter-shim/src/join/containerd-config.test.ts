import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { configSchema } from "@nodeyard/config/karpenter-shim";
import { expect, it, onTestFinished } from "vitest";
import { resolveSettings } from "../settings.ts";
import { applyContainerdSettings, defineRegistryAuth } from "./containerd-config.ts";
import { SHELL_FUNCTIONS } from "./shell.ts";

// In the layouts of `containerd config dump`, so that `cat` can stand in for it.
const V1 = `version = 2
  [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "image.example/pause:1"
        [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia.options]
          BinaryName = "/usr/bin/nvidia-container-runtime"
    [plugins."io.containerd.grpc.v1.cri".registry]
      config_path = ""
          [plugins."io.containerd.grpc.v1.cri".registry.configs."near.example".auth]
            identitytoken = "the image's"
          [plugins."io.containerd.grpc.v1.cri".registry.configs."far.example".auth]
            password = "kept"
      [plugins."io.containerd.grpc.v1.cri".registry.mirrors]
  [plugins."io.containerd.transfer.v1.local"]
    config_path = ""
`;
const V2 = `version = 3
    [plugins.'io.containerd.cri.v1.images'.pinned_images]
      sandbox = 'image.example/pause:1'
    [plugins.'io.containerd.cri.v1.images'.registry]
      config_path = '/etc/containerd/own.d:/etc/containerd/absent.d'
`;
const settings = {
  pauseImage: "near.example/pause:3",
  registry: {
    mirrors: { "images.example": { hosts: [{ server: "https://near.example" }] } },
    auth: { "near.example": { password: `it's "$x" \\ %s` }, "docker.io": { password: "hub" } },
  },
};

/** Runs the commands with a directory for `/`. */
function apply(config: string, containerd: object, execStart = "/usr/bin/containerd") {
  const root = mkdtempSync(join(tmpdir(), "join-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const move = (text: string) => text.replace(/\/etc\/containerd|\/var\/lib\/nodeyard/g, root);
  mkdirSync(`${root}/own.d/own.example`, { recursive: true });
  writeFileSync(`${root}/config.toml`, move(config));
  const machine = {
    settings: resolveSettings(configSchema.parse({ privateNodes: { joinNode: { containerd } } }), "team"),
  };
  const standIns = `containerd() { if [ $1 = -c ]; then cat $2; else cat ${root}/config.toml; fi; }
systemctl() { echo "ExecStart={ argv[]=${execStart} ; }"; }`;
  const input = move(
    [SHELL_FUNCTIONS, standIns, ...defineRegistryAuth(machine), ...applyContainerdSettings(machine)].join("\n"),
  );
  const { stderr } = spawnSync("sh", ["-eu"], { input, cwd: root, encoding: "utf8" });
  const read = (name: string) => readFileSync(`${root}/${name}`, "utf8").replaceAll(root, "/etc/containerd");
  return { root, stderr, read, config: read("config.toml") };
}

it("puts the settings into the config of containerd 1, and keeps the rest", () => {
  const { config, read } = apply(V1, settings);
  expect(config).toContain('sandbox_image = "near.example/pause:3"');
  expect(config.match(/config_path = .*/g)).toEqual(['config_path = "/etc/containerd/certs.d"', 'config_path = ""']);
  expect(config).toContain(`.configs."near.example".auth]\npassword = "it's \\"$x\\" \\\\ %s"\n`);
  expect(config).toContain('.configs."registry-1.docker.io".auth]\npassword = "hub"');
  expect(config.match(/nvidia-container-runtime|kept|the image's/g)).toEqual(["nvidia-container-runtime", "kept"]);
  expect([read("config.toml.before-nodeyard"), read("written")]).toEqual([V1, "/etc/containerd/config.toml\n"]);
});

it("does the same for containerd 2, and carries the image's registry hosts over", () => {
  const { config, root } = apply(V2, settings);
  expect(config).toContain('sandbox = "near.example/pause:3"');
  expect(config).toContain('config_path = "/etc/containerd/certs.d"');
  expect(config).toContain('[plugins."io.containerd.cri.v1.images".registry.configs."near.example".auth]');
  expect(existsSync(`${root}/certs.d/own.example`)).toBe(true);
});

it("keeps the image's imports, and its config_path when there are no mirrors", () => {
  const imports = 'imports = ["/etc/containerd/conf.d/*.toml"]\n';
  const { config } = apply(imports + V2, { pauseImage: "near.example/pause:3" });
  expect(config.startsWith(imports)).toBe(true);
  expect(config).toMatch(/sandbox = "near\.example.*own\.d/s);
});

it("leaves the config alone when nothing is set", () => {
  expect(apply(V1, {}).config).toBe(V1);
});

it("stops the join where the settings could not take effect", () => {
  const mirror = '[plugins."io.containerd.grpc.v1.cri".registry.mirrors."docker.io"]\n';
  expect(apply(V1 + mirror, settings).stderr).toContain("has registry.mirrors or tls");
  expect(apply(V1, settings, "containerd --config /usr/share/own.toml").stderr).toContain("names another config");
  expect(apply(V1, settings, "containerd --config /etc/containerd/config.toml").stderr).toBe("");
});
