// The user's containerd settings: in a new config, and in whatever config the machine has.
import { DEFAULT_REGISTRY_CONFIG_PATH } from "@nodeyard/config/karpenter-shim";
import { quoteShell } from "@nodeyard/types";
import type { JoinOptions } from "./plan.ts";
import { backUpFile, runIf } from "./shell.ts";

export const CONFIG_FILE = "/etc/containerd/config.toml";
const CRI = 'plugins."io.containerd.grpc.v1.cri"';

type Containerd = JoinOptions["settings"]["joinNode"]["containerd"];

/** JSON's strings, booleans and lists are TOML's too. */
export function formatTomlTable(name: string, values: Record<string, unknown>): string {
  const lines = Object.entries(values).flatMap(([key, value]) =>
    value === undefined ? [] : `${key} = ${JSON.stringify(value)}\n`,
  );
  return `${name && `[${name}]\n`}${lines.join("")}`;
}

/** containerd looks for a password by the host that it connects to. */
function getRegistryAuth({ registry }: Containerd): Map<string, Record<string, unknown>> {
  return new Map(
    Object.entries(registry.auth).map(([name, { identityToken, ...credentials }]) => [
      name === "docker.io" ? "registry-1.docker.io" : name,
      { ...credentials, identitytoken: identityToken },
    ]),
  );
}

/** A command that sets `$auth` to the passwords' tables, in version 2 of the format. A password may be kilobytes long, so the script has it once. */
export function defineRegistryAuth({ settings }: Pick<JoinOptions, "settings">): string[] {
  const passwords = [...getRegistryAuth(settings.joinNode.containerd)];
  const tables = passwords.map(([host, values]) => formatTomlTable(`${CRI}.registry.configs."${host}".auth`, values));
  return [`auth=${quoteShell(tables.join(""))}`];
}

/** A whole config, except the passwords. Version 2 of the format is the one that containerd 1 and 2 both read. */
export function renderNewConfig({ settings: { joinNode, kubelet }, usesCgroupfs }: JoinOptions): string {
  const { pauseImage, registry } = joinNode.containerd;
  const driver = kubelet.cgroupDriver ?? (usesCgroupfs ? "cgroupfs" : "systemd");
  return [
    formatTomlTable("", { version: 2 }),
    formatTomlTable(CRI, { sandbox_image: pauseImage }),
    formatTomlTable(`${CRI}.containerd.runtimes.runc`, { runtime_type: "io.containerd.runc.v2" }),
    formatTomlTable(`${CRI}.containerd.runtimes.runc.options`, { SystemdCgroup: driver === "systemd" }),
    formatTomlTable(`${CRI}.registry`, { config_path: registry.configPath }),
  ].join("");
}

function needsConfigPath({ registry }: Containerd): boolean {
  return Object.keys(registry.mirrors).length > 0 || registry.configPath !== DEFAULT_REGISTRY_CONFIG_PATH;
}

/** An awk program that edits `containerd config dump`, which has every table written out and one key on each line. */
function renderConfigEditor(containerd: Containerd): string {
  const { pauseImage, registry } = containerd;
  const assign = (value: string): string => String.raw`{ $0 = $1 " = \"${value}\"" }`;
  const replaced = [...getRegistryAuth(containerd).keys()].map((host) => `index(t, ".configs.${host}.auth]")`);
  return [
    String.raw`/^ *\[/ { t = $1; gsub(/["\047]/, "", t) }`,
    ...(replaced.length > 0 ? [`${replaced.join(" || ")} { next }`] : []),
    ...(pauseImage ? [`$1 == "sandbox_image" || t ~ /pinned_images]/ && $1 == "sandbox" ${assign(pauseImage)}`] : []),
    ...(needsConfigPath(containerd) ? [`t ~ /registry]/ && $1 == "config_path" ${assign(registry.configPath)}`] : []),
    "1",
  ].join("\n");
}

/**
 * Commands that put the settings into the machine's config, unless it has them. A drop-in would not do: containerd 1
 * replaces a plugin's whole section by an imported one, and with it a GPU runtime or the like.
 */
export function applyContainerdSettings({ settings }: Pick<JoinOptions, "settings">): string[] {
  const { containerd } = settings.joinNode;
  const { pauseImage, registry } = containerd;
  if (!pauseImage && !needsConfigPath(containerd) && Object.keys(registry.auth).length === 0) return [];
  const refuse = (cause: string): string =>
    `die "RuntimeMisconfigured: joinNode.containerd cannot take effect: ${cause}"`;
  return [
    `! systemctl show -p ExecStart containerd | sed 's,[ =]${CONFIG_FILE} ,;,' | grep -qE ' --?c(onfig)?[ =]' || ${refuse(`containerd's unit names another config than ${CONFIG_FILE}`)}`,
    `dump() { out=$(containerd "$@" config dump) || die "RuntimeMisconfigured: containerd cannot read its config"; printf '%s\\n' "$out" | sed '/^imports /d'; }`,
    "old=$(dump)",
    // containerd 2 prints version 3 or later, where the registries are another plugin's.
    `case $old in *cri.v1.images*) auth=$(printf %s "$auth" | sed '/^\\[/s/grpc.v1.cri/cri.v1.images/') ;; esac`,
    ...(needsConfigPath(containerd)
      ? [
          String.raw`! printf %s "$old" | grep -qE '^ *\[.*registry\.(mirrors\.|configs\..*\.tls])' || ${refuse("containerd's config has registry.mirrors or tls, which rule out config_path. Move them to hosts.toml files")}`,
          // The hosts that the image keeps in another directory.
          String.raw`for own in $(printf %s "$old" | sed -n '/registry]/,/config_path/s/.*config_path = //p' | tr ":\"'" ' '); do [ ! -d $own ] || cp -Rn $own/. ${registry.configPath} || true; done`,
        ]
      : []),
    `printf '%s\\n' "$(printf %s "$old" | awk '${renderConfigEditor(containerd)}')" "$auth" | save ./new.toml`,
    "new=$(dump -c new.toml)",
    runIf('[ "$new" != "$old" ]', [
      backUpFile(CONFIG_FILE),
      `{ awk '/^ *imports *=/, /]/' ${CONFIG_FILE} || true; cat new.toml; } | save ${CONFIG_FILE}`,
      // An import that overrides a setting is left out. What it holds is in the new config.
      `[ "$(dump)" = "$new" ] || save ${CONFIG_FILE} <new.toml`,
    ]),
  ];
}
