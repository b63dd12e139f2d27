// A spot machine's service that looks for an interruption notice in its instance metadata, and reports it on its Node.
import { INTERRUPTION_ANNOTATION, isSpot, quoteShell } from "@nodeyard/types";
import { readNodeName } from "./node-name.ts";
import type { JoinOptions, JoinPlan } from "./plan.ts";
import { backUpFile, writeFile } from "./shell.ts";

/** The same on AWS, GCP and Azure. */
const METADATA_URL = "http://169.254.169.254";
const UNIT = "nodeyard-spot-watcher.service";
const SCRIPT_FILE = "/var/lib/nodeyard/spot-watcher.sh";

/** Files that the kubelet keeps current. The first is read only for the server's address. */
export interface KubeletCredentials {
  kubeconfig: string;
  ca: string;
  certificate: string;
  key: string;
}

/**
 * `sh SCRIPT URL` watches until it has reported a notice, and `sh SCRIPT URL stop` looks once. The first cloud that answers is
 * the only one asked from then on. Azure may take two minutes over its first answer, and lists the events of a VM's neighbours too.
 */
export function renderWatcher(nodeName: string, { kubeconfig, ca, certificate, key }: KubeletCredentials): string {
  const patch = `{\\"metadata\\":{\\"annotations\\":{\\"${INTERRUPTION_ANNOTATION}\\":\\"$cloud\\"}}}`;
  return String.raw`url=$1 cloud=
get() { curl -fs --noproxy '*' -m 2 "$@"; }
on_aws() {
  token=$(get -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$url/latest/api/token") && cloud=aws &&
  get -H "X-aws-ec2-metadata-token: $token" "$url/latest/meta-data/spot/instance-action" | grep -q '"action"'
}
on_gcp() {
  reply=$(get -H 'Metadata-Flavor: Google' "$url/computeMetadata/v1/instance/preempted") && cloud=gcp && [ "$reply" = TRUE ]
}
on_azure() {
  { [ -n "$cloud" ] || vm=$(get -H Metadata:true "$url/metadata/instance/compute/name?api-version=2021-02-01&format=text"); } && cloud=azure &&
  get -m 130 -H Metadata:true "$url/metadata/scheduledevents?api-version=2020-07-01" | tr -d ' \t\r\n' | tr '}' '\n' |
  grep '"EventType":"Preempt"' | grep -o '"Resources":[^]]*' | grep -qiF "\"$vm\""
}
has_notice() {
  for each in aws gcp azure; do [ "${"$"}{cloud:-$each}" != $each ] || ! on_$each || return 0; done
  false
}
report() {
  get -S -m 5 -o /dev/null --cacert ${quoteShell(ca)} --cert ${quoteShell(certificate)} --key ${quoteShell(key)} \
  -X PATCH -H 'Content-Type: application/merge-patch+json' -d "${patch}" \
  "$(sed -n 's/^ *server: *//p' ${quoteShell(kubeconfig)} | head -n 1)"/api/v1/nodes/${readNodeName(nodeName)}
}
if [ "$2" = stop ]; then on_gcp && report; exit 0; fi
until has_notice; do [ -n "$cloud" ] && sleep 1 || sleep 10; done
echo "$cloud is taking this machine back"
until report; do sleep 1; done
`;
}

/** Adds the watcher to the join of a spot machine, and of no other. */
export function addSpotWatcher(plan: JoinPlan, join: JoinOptions): JoinPlan {
  if (!isSpot(join.instanceType)) return plan;
  const files = [
    { path: SCRIPT_FILE, content: renderWatcher(join.nodeName, findKubeletCredentials(join)) },
    { path: `/etc/systemd/system/${UNIT}`, content: renderUnit(join) },
  ];
  const commands = [
    "need curl",
    ...files.flatMap((file) => [backUpFile(file.path), writeFile(file)]),
    `systemctl enable ${UNIT}`,
  ];
  return {
    ...plan,
    functions: { ...plan.functions, install_spot_watcher: commands },
    install: [...plan.install, "install_spot_watcher"],
  };
}

function findKubeletCredentials({ settings }: JoinOptions): KubeletCredentials {
  const { method } = settings.join;
  if (method === "kubeadm") {
    const pair = "/var/lib/kubelet/pki/kubelet-client-current.pem";
    const ca = settings.joinNode.caCertPath ?? "/etc/kubernetes/pki/ca.crt";
    return { kubeconfig: "/etc/kubernetes/kubelet.conf", ca, certificate: pair, key: pair };
  }
  const agent = `/var/lib/rancher/${method}/agent`;
  return {
    kubeconfig: `${agent}/kubelet.kubeconfig`,
    ca: `${agent}/server-ca.crt`,
    certificate: `${agent}/client-kubelet.crt`,
    key: `${agent}/client-kubelet.key`,
  };
}

/**
 * It starts with the kubelet and stops before it, while an agent still forwards to the API server. GCP shuts a machine down
 * at the moment of its notice, so the watcher looks once more as it stops.
 */
function renderUnit({ settings: { join } }: JoinOptions): string {
  const kubelet = `${join.method === "kubeadm" ? "kubelet" : `${join.method}-agent`}.service`;
  const command = `/bin/sh ${SCRIPT_FILE} ${METADATA_URL}`;
  return [
    ["[Unit]", `After=network-online.target ${kubelet}`, `PartOf=${kubelet}`, "StartLimitIntervalSec=0"],
    ["[Service]", `ExecStart=${command}`, `ExecStop=${command} stop`, "Restart=on-failure", "RestartSec=1"],
    ["[Install]", `WantedBy=${kubelet}`, ""],
  ]
    .flat()
    .join("\n");
}
