import { parseOptions, UsageError } from "@nodeyard/config";
import { readPodNamespace } from "@nodeyard/kube";
import { DNS_LABEL } from "@nodeyard/types";

export const SERVICE_OPTIONS = {
  config: { value: "FILE", help: "YAML or JSON, with the same keys as the chart's values" },
  kubeconfig: { value: "FILE", help: "the host cluster (default: the cluster that this pod runs in)" },
  "tenant-kubeconfig": { value: "FILE", help: "the cluster that gets the nodes (default: the host)" },
  "tenant-service": { value: "URL", help: "where the tenant is if its kubeconfig says localhost, as vCluster's does" },
  namespace: {
    value: "NAME",
    help: "where the service keeps its Lease and Secrets (default: the pod's, else default)",
  },
  bind: { value: "ADDRESS", help: "the address to listen on (default: all)" },
  port: { value: "N", help: "the HTTPS port, for a service that has one (default: 8443)" },
  "health-port": { value: "N", help: "the HTTP port of /healthz, /readyz and /metrics (default: 8081)" },
  "tls-cert-file": { value: "FILE", help: "use and reload this certificate instead of issuing one" },
  "tls-key-file": { value: "FILE", help: "the key of that certificate" },
  "no-leader-elect": { help: "take no Lease; safe only for a single process" },
  help: { help: "show this" },
} as const;

export interface Flags {
  config?: string;
  kubeconfig?: string;
  tenantKubeconfig?: string;
  tenantService?: string;
  namespace: string;
  bind?: string;
  port: number;
  healthPort: number;
  tlsFiles?: { cert: string; key: string };
  leaderElect: boolean;
  help: boolean;
}

export function parseFlags(args: string[]): Flags {
  const { options, operands } = parseOptions(args, SERVICE_OPTIONS);
  if (operands.length > 0) throw new UsageError(`"${operands[0]}" is not an option. For a file, write --config FILE.`);

  const { "tls-cert-file": cert, "tls-key-file": key, namespace = readPodNamespace() ?? "default" } = options;
  if (!cert !== !key) throw new UsageError("--tls-cert-file and --tls-key-file go together. Pass both or neither.");
  if (!DNS_LABEL.test(namespace) || namespace.length > 63) {
    throw new UsageError(`--namespace "${namespace}" is not a namespace. Use lower-case letters, digits and "-".`);
  }
  if (!/^https:\/\/[^/\s]+$/.test(options["tenant-service"] ?? "https://x")) {
    throw new UsageError("--tenant-service is not an address. Write https://HOST or https://HOST:PORT.");
  }
  return {
    config: options.config,
    kubeconfig: options.kubeconfig,
    tenantKubeconfig: options["tenant-kubeconfig"],
    tenantService: options["tenant-service"],
    namespace,
    bind: options.bind,
    port: parsePort("--port", options.port ?? "8443"),
    healthPort: parsePort("--health-port", options["health-port"] ?? "8081"),
    tlsFiles: cert && key ? { cert, key } : undefined,
    leaderElect: !options["no-leader-elect"],
    help: options.help ?? false,
  };
}

function parsePort(flag: string, text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new UsageError(`${flag} "${text}" is not a port. Write a number from 0 to 65535.`);
}
