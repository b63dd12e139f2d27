import type { Mirror } from "@nodeyard/config/karpenter-shim";
import { quoteShell } from "@nodeyard/types";
import { applyContainerdSettings, CONFIG_FILE, formatTomlTable, renderNewConfig } from "./containerd-config.ts";
import type { Download } from "./downloads.ts";
import type { JoinOptions, MachineFile } from "./plan.ts";
import { buildUnitFile, runIf, RUNTIME_SERVICE, testUnitMissing, writeFile } from "./shell.ts";

export function listContainerdDownloads({ settings }: JoinOptions): Download[] {
  const { containerd, runc } = settings.join.install.versions;
  const archive = `https://github.com/containerd/containerd/releases/download/v${containerd}/containerd-static-${containerd}-linux-$arch.tar.gz`;
  const runcRelease = `https://github.com/opencontainers/runc/releases/download/v${runc}`;
  return [
    {
      name: "runc",
      isMissing: "! has runc",
      url: `${runcRelease}/runc.$arch`,
      checksumUrl: `${runcRelease}/runc.sha256sum`,
      install: ['place "$file" /usr/local/sbin/runc'],
    },
    {
      name: "containerd",
      isMissing: "! has containerd",
      url: archive,
      checksumUrl: `${archive}.sha256sum`,
      install: [
        'tar -xzf "$file"',
        // The daemon comes last, because it is what a second run looks for.
        'for program in bin/containerd-* bin/ctr bin/containerd; do place "$program" "/usr/local/$program"; done',
      ],
    },
  ];
}

/** A config that the image brings is kept, because it may hold a GPU runtime or the like. It needs `$auth`. */
export function setUpContainerd(join: JoinOptions): string[] {
  const unit = buildUnitFile("containerd", [
    ...RUNTIME_SERVICE,
    "OOMScoreAdjust=-999",
    "ExecStart=/usr/bin/env containerd",
  ]);
  return [
    runIf(`[ ! -e ${CONFIG_FILE} ]`, [`printf %s ${quoteShell(renderNewConfig(join))} "$auth" | save ${CONFIG_FILE}`]),
    runIf(testUnitMissing("containerd"), [writeFile(unit)]),
  ];
}

/** It comes after the user's commands, which may have replaced the config. `meanwhile` runs during the restart. */
export function startContainerd(join: JoinOptions, meanwhile: string[]): string[] {
  return [
    ...applyContainerdSettings(join),
    "systemctl --no-reload enable containerd",
    "systemctl --no-block restart containerd",
    ...meanwhile,
    // This joins the restart's job, and fails if that does.
    "systemctl start containerd",
  ];
}

export function buildRegistryFiles({ settings }: JoinOptions): MachineFile[] {
  const { configPath, mirrors } = settings.joinNode.containerd.registry;
  const toHostFields = ({
    capabilities,
    caCert,
    skipVerify,
    overridePath,
  }: Omit<Mirror, "hosts">): Record<string, unknown> => ({
    capabilities,
    ca: caCert.length > 0 ? caCert : undefined,
    skip_verify: skipVerify || undefined,
    override_path: overridePath || undefined,
  });
  return Object.entries(mirrors).map(([name, mirror]) => ({
    path: `${configPath}/${name}/hosts.toml`,
    content: [
      formatTomlTable("", { server: mirror.server, ...toHostFields(mirror) }),
      ...mirror.hosts.map((host) => formatTomlTable(`host."${host.server}"`, toHostFields(host))),
    ].join(""),
  }));
}
