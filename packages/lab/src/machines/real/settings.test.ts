import { expect, it } from "vitest";
import { buildSettingsFiles } from "./settings.ts";

it.each([
  [{}, { hasPodNetwork: true, hasMirror: false, hasKubeletSettings: false }],
  [{ usesRegistry: true }, { hasPodNetwork: true, hasMirror: true, hasKubeletSettings: false }],
  [{ needsAddOns: true }, { hasPodNetwork: false, hasMirror: false, hasKubeletSettings: true }],
])("a machine with %j is set up as %j", (spec, expected) => {
  const files = buildSettingsFiles({ name: "a", resources: {}, userdata: "", ...spec });
  const containerd = files["etc/containerd/config.toml"]!;
  expect({
    hasPodNetwork: containerd.includes("conf_template"),
    hasMirror: containerd.includes("config_path") && "etc/containerd/certs.d/docker.io/hosts.toml" in files,
    hasKubeletSettings: "etc/kubelet.conf.d/lab.conf" in files,
  }).toEqual(expected);
});
