// What a value must look like. The chart gets this table through `npm run generate`, so Go must read the patterns too.
import { ETCD } from "./key-paths.ts";

export interface Format {
  path: string;
  /** Only its start may have a flag, (?i). */
  pattern: string;
  /** Whether the values that match are the good ones. */
  mustMatch: boolean;
  message: string;
}

const allow = (pattern: string, message: string, ...paths: string[]): Format[] =>
  paths.map((path) => ({ path, pattern, mustMatch: true, message }));
const refuse = (pattern: string, message: string, path: string): Format => ({
  path,
  pattern,
  mustMatch: false,
  message,
});

const LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?";
const DOMAIN = `${LABEL}(\\.${LABEL})*`;
const OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const PORT = "([1-9]\\d{0,3}|[1-5]\\d{4}|6[0-4]\\d{3}|65[0-4]\\d\\d|655[0-2]\\d|6553[0-5])";
const VERSIONS = ["controlPlane.distro.k8s.version", "controlPlane.distro.k8s.image.tag"];
const SECRET = "exportKubeConfig.additionalSecrets[]";

/** A list of numbers, names and ranges. checks.ts looks at the order within a range of numbers. */
function buildCronField(number: string, names: string[] = []): string {
  const named = names.map((name, at) =>
    at + 1 < names.length ? `${name}(-(${names.slice(at + 1).join("|")}))?` : name,
  );
  const item = [`(${number})`, `(\\*|(${number})-(${number}))(/(${number}))?`, ...named].join("|");
  return `(${item})(,(${item}))*`;
}

const CRON = [
  buildCronField("[0-5]?\\d"),
  buildCronField("[01]?\\d|2[0-3]"),
  buildCronField("0?[1-9]|[12]\\d|3[01]"),
  buildCronField("0?[1-9]|1[0-2]", "jan feb mar apr may jun jul aug sep oct nov dec".split(" ")),
  buildCronField("[0-7]", "sun mon tue wed thu fri sat sun".split(" ")),
].join(" +");

/** Of a key's formats, only the first that it breaks is reported. */
export const FORMATS: Format[] = [
  ...allow(
    "^v?\\d+\\.\\d+\\.(0|[1-9]\\d*)$",
    "is not a whole version. Write three numbers, such as v1.34.3.",
    ...VERSIONS,
  ),
  ...allow(
    "^v?1\\.(3[1-9]|[4-9]\\d)\\.",
    "is a version that the shim cannot join nodes to. Write v1.31.0 or a later v1.",
    ...VERSIONS,
  ),
  ...allow(
    "^[13]$",
    "is neither 1 nor 3. Write 1, or 3 to survive the loss of a member.",
    `${ETCD}.highAvailability.replicas`,
  ),
  ...allow(
    `(?i)^${DOMAIN}:${PORT}$`,
    "is not an endpoint. Write a name or an IPv4 address and a port, such as demo.example.com:443, with no https:// before it.",
    "controlPlane.endpoint",
    "controlPlane.advanced.konnectivity.endpoint",
  ),
  ...allow(
    `(?i)^((\\*\\.)?${DOMAIN}|([0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4})$`,
    "is not a name or an address. Write one in each entry, with no https:// and no port.",
    "controlPlane.proxy.extraSANs[]",
  ),
  refuse(
    "^None$",
    "makes the Service headless, and its port 443 would lead nowhere. Remove it.",
    "controlPlane.service.spec.clusterIP",
  ),
  ...allow(
    `^${OCTET}(\\.${OCTET}){3}/(3[0-2]|[12]?\\d)$`,
    "is not an IPv4 CIDR. Write one address and a length, such as 10.128.0.0/16.",
    "networking.podCIDR",
    "networking.serviceCIDR",
  ),
  ...allow(
    `^${DOMAIN}$`,
    "is not a domain. Write one in lower case, with no dot at either end, such as cluster.local.",
    "networking.advanced.clusterDomain",
  ),
  ...allow(
    "^https://[^\\s/]\\S*$",
    "is not a URL. Start it with https://.",
    "exportKubeConfig.server",
    `${SECRET}.server`,
  ),
  ...allow(`^${DOMAIN}$`, 'is not a valid name. Use lower-case letters, digits, "-" and ".".', `${SECRET}.name`),
  refuse(
    "^(karpenter-shim|cloud-controller)-|-(keys|karpenter-shim|cloud-controller)$",
    "has the form of a name that the chart uses for its own Secrets. Choose another.",
    `${SECRET}.name`,
  ),
  ...allow(
    `(?i)^(@(hourly|daily|midnight|weekly|monthly|yearly|annually)|${CRON})$`,
    "is not a cron schedule. Write five fields in UTC, such as 0 3 * * mon-fri, or @daily.",
    "backups.schedule",
  ),
  refuse("/0+\\b", "has a step of 0. Write 1 or more after the slash.", "backups.schedule"),
  refuse(
    ".",
    "follows controlPlane.advanced.cloudControllerManager.enabled. Set that, and remove this.",
    "join.externalCloudProvider",
  ),
  refuse(
    "^nginx$",
    "cannot be nginx, which runs on the nodes that it serves. Write host or none, or install cloud-controller in the tenant.",
    "loadBalancer.backEnd",
  ),
];
