import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { FIREWALL_FUNCTIONS } from "./firewall.ts";

/** As the plugins bridge, portmap and firewall write them, and iptables-save prints them. */
function buildRules(network: string, id: string, address: string): string[] {
  const comment = `name: \\"${network}\\" id: \\"${id}\\"`;
  return [
    `:CNI-${id} - [0:0]`,
    `:CNI-DN-${id} - [0:0]`,
    `-A POSTROUTING -s ${address}/32 -m comment --comment "${comment}" -j CNI-${id}`,
    `-A CNI-${id} ! -d 224.0.0.0/4 -m comment --comment "${comment}" -j MASQUERADE`,
    `-A CNI-HOSTPORT-DNAT -p tcp -m comment --comment "dnat ${comment}" -m multiport --dports 80 -j CNI-DN-${id}`,
    `-A CNI-DN-${id} -s 127.0.0.1/32 -p tcp -m tcp --dport 80 -j CNI-HOSTPORT-SETMARK`,
    `-A CNI-DN-${id} -p tcp -m tcp --dport 80 -j DNAT --to-destination ${address}:80`,
    `-A CNI-FORWARD -s ${address}/32 -j ACCEPT`,
  ];
}
const SHARED = ["*nat", ":CNI-HOSTPORT-DNAT - [0:0]", "-A PREROUTING -j CNI-HOSTPORT-DNAT", "-A INPUT -j ACCEPT"];
const PODMAN = buildRules("podman", "bb22", "10.88.0.2");

function filter(rules: string[], results: Record<string, [argument: string, address: string]>): string[] {
  const cwd = mkdtempSync(join(tmpdir(), "rules-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(`${cwd}/results`);
  for (const [containerId, [name, address]] of Object.entries(results)) {
    const result = {
      containerId,
      cniArgs: [
        ["K8S_POD_NAME", "x"],
        [name, "x"],
      ],
      result: { ips: [{ address }] },
    };
    writeFileSync(`${cwd}/results/${containerId}`, JSON.stringify(result));
  }
  writeFileSync(`${cwd}/rules`, `${rules.join("\n")}\n`);
  const input = `${FIREWALL_FUNCTIONS}\nfilter_rules rules results`;
  return execFileSync("sh", { input, cwd, encoding: "utf8" }).trim().split("\n");
}

it("removes the rules of the node and its pods, and keeps Podman's", () => {
  const pods = [...buildRules("pods", "aa11", "10.244.0.2"), ...buildRules("pods", "cc33", "10.244.0.3")];
  const kept = filter([...SHARED, ...pods, ":KUBE-SERVICES - [0:0]", ...PODMAN], {
    aa11: ["K8S_POD_UID", "10.244.0.2/24"],
    bb22: ["IgnoreUnknown", "10.88.0.2/16"],
    cc33: ["K8S_POD_UID", "10.244.0.3/24"],
  });
  expect(kept).toEqual([...SHARED, ...PODMAN]);
});

it("keeps them too when no pod is left", () => {
  expect(filter([...SHARED, ...PODMAN, "-A FORWARD -j KUBE-FORWARD"], {})).toEqual([...SHARED, ...PODMAN]);
});
