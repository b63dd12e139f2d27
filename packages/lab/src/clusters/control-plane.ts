import { generateKeyPairSync } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { issueAuthority, issueCertificate, type KeyPair } from "@nodeyard/service";
import { LAB_KUBELET_ADDRESS } from "../machines/machine.ts";
import { LOOPBACK } from "../ports.ts";
import type { LabProcess, Supervisor } from "../supervisor/supervisor.ts";
import type { Tools } from "../tools/load.ts";
import { buildCommand, type Flags, GO_GC_ENV } from "./command.ts";
import { buildKubeconfig, getKeys, getLabExpiry, issueClientCertificate } from "./credentials.ts";
import type { Etcd } from "./etcd.ts";

/** Everything that the programs of one control plane are started with. */
export interface ControlPlaneSpec {
  name: string;
  /** Sets the cluster's address ranges apart from those of the lab's other clusters. */
  index: number;
  directory: string;
  etcd: Etcd;
  port: number;
  /** Where machines reach it. */
  address: string;
  /** The first two bytes of its Services' addresses. */
  servicePrefix: string;
}

/** Writes the cluster's keys and kubeconfigs, and returns its CA. */
export async function writeCredentials(plan: ControlPlaneSpec): Promise<KeyPair> {
  const { name, index, directory, port, address, servicePrefix } = plan;
  const authority = await issueAuthority({
    commonName: `${name} CA`,
    expires: getLabExpiry(),
    keys: getKeys(`CA ${index}`),
  });
  const names = [LOOPBACK, address, `${servicePrefix}.0.1`, "localhost", "kubernetes.default.svc"];
  const [server, admin, scheduler] = await Promise.all([
    issueCertificate(authority, { commonName: "kube-apiserver", names, expires: getLabExpiry(), keys: getKeys() }),
    issueClientCertificate(authority, "admin", "system:masters"),
    issueClientCertificate(authority, "system:kube-scheduler"),
  ]);
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const url = `https://${LOOPBACK}:${port}`;
  const files: Record<string, string | Buffer> = {
    "service-account.key": privateKey.export({ type: "sec1", format: "pem" }),
    kubeconfig: buildKubeconfig(name, url, authority.cert, admin),
    "scheduler.kubeconfig": buildKubeconfig(name, url, authority.cert, scheduler),
  };
  for (const [file, { cert, key }] of Object.entries({ ca: authority, server, admin })) {
    Object.assign(files, { [`${file}.crt`]: cert, [`${file}.key`]: key });
  }
  await mkdir(directory, { recursive: true });
  for (const [file, content] of Object.entries(files)) await writeFile(join(directory, file), content, { mode: 0o600 });
  return authority;
}

export function startApiServer(
  supervisor: Supervisor,
  tools: Tools,
  plan: ControlPlaneSpec,
  extra: Flags = {},
): Promise<LabProcess> {
  const { name, etcd, port, address, servicePrefix } = plan;
  const file = (fileName: string): string => join(plan.directory, fileName);
  const isOnLoopback = address === LOOPBACK;
  const flags = {
    "etcd-servers": etcd.url,
    "etcd-prefix": `/${name}`,
    "secure-port": port,
    // With an address other than loopback, the lab has a network of its own.
    "bind-address": isOnLoopback ? LOOPBACK : "0.0.0.0",
    "advertise-address": address,
    "endpoint-reconciler-type": isOnLoopback ? "none" : "lease",
    "service-cluster-ip-range": `${servicePrefix}.0.0/16`,
    "tls-cert-file": file("server.crt"),
    "tls-private-key-file": file("server.key"),
    "client-ca-file": file("ca.crt"),
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-account-key-file": file("service-account.key"),
    "service-account-signing-key-file": file("service-account.key"),
    "kubelet-client-certificate": file("admin.crt"),
    "kubelet-client-key": file("admin.key"),
    "kubelet-preferred-address-types": `${LAB_KUBELET_ADDRESS},InternalIP`,
    "authorization-mode": "Node,RBAC",
    "enable-admission-plugins": "NodeRestriction",
    "enable-bootstrap-token-auth": true,
    "allow-privileged": true,
    ...extra,
  };
  return supervisor.spawn(`${name}-kube-apiserver`, buildCommand(tools.getPath("kube-apiserver"), flags), GO_GC_ENV);
}

const COMPONENT_FLAGS = { "secure-port": 0, "leader-elect": false, "kube-api-qps": 200, "kube-api-burst": 400 };

export function startControllerManager(
  supervisor: Supervisor,
  tools: Tools,
  plan: ControlPlaneSpec,
  extra: Flags = {},
): Promise<LabProcess> {
  const file = (fileName: string): string => join(plan.directory, fileName);
  const flags = {
    ...COMPONENT_FLAGS,
    kubeconfig: file("kubeconfig"),
    controllers: "*,bootstrapsigner,tokencleaner",
    "root-ca-file": file("ca.crt"),
    "cluster-signing-cert-file": file("ca.crt"),
    "cluster-signing-key-file": file("ca.key"),
    "service-account-private-key-file": file("service-account.key"),
    "allocate-node-cidrs": true,
    "cluster-cidr": `10.${128 + 8 * plan.index}.0.0/13`,
    "node-monitor-period": "1s",
    "flex-volume-plugin-dir": file("flex-volumes"),
    ...extra,
  };
  return supervisor.spawn(
    `${plan.name}-kube-controller-manager`,
    buildCommand(tools.getPath("kube-controller-manager"), flags),
    GO_GC_ENV,
  );
}

export function startScheduler(
  supervisor: Supervisor,
  tools: Tools,
  { name, directory }: ControlPlaneSpec,
): Promise<LabProcess> {
  const flags = { ...COMPONENT_FLAGS, kubeconfig: join(directory, "scheduler.kubeconfig") };
  return supervisor.spawn(`${name}-kube-scheduler`, buildCommand(tools.getPath("kube-scheduler"), flags));
}
