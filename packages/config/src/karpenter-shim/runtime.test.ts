import { expect, it } from "vitest";
import { joinNodeSchema } from "./join-node.ts";
import { joinSchema } from "./join.ts";
import { getContainerRuntime, getRuntimeUnit } from "./runtime.ts";

const CONTAINERD = "unix:///run/containerd/containerd.sock";

it.each([
  ["kubeadm", undefined, true, "containerd", "containerd"],
  ["kubeadm", undefined, false, "other", "containerd"],
  ["kubeadm", "/opt/containerd.sock", true, "containerd", "containerd"],
  ["kubeadm", "unix:///var/run/crio/crio.sock", true, "other", "crio"],
  ["kubeadm", "unix:///run/cri-dockerd.sock", true, "other", undefined],
  ["k3s", undefined, true, "built-in", "k3s-agent"],
  ["rke2", undefined, true, "built-in", "rke2-agent"],
  ["rke2", CONTAINERD, true, "containerd", "containerd"],
  ["rke2", CONTAINERD, false, "other", "containerd"],
  ["k3s", "/run/k3s/containerd/containerd.sock", true, "other", "containerd"],
])(
  "%s with the socket %s and containerd.enabled %s has the runtime %s, in the unit %s",
  (method, criSocket, enabled, ...expected) => {
    const settings = {
      join: joinSchema.parse({ method }),
      joinNode: joinNodeSchema.parse({ containerd: { enabled }, nodeRegistration: { criSocket } }),
    };
    expect([getContainerRuntime(settings), getRuntimeUnit(settings)]).toEqual(expected);
  },
);
