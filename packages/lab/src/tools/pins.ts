/** One file of a tool's upstream release, and the file that has its SHA-256. */
export interface Release {
  url: string;
  checksumUrl: string;
  /** For an archive, the program's path in it. */
  member?: string;
}

export interface Tool {
  name: string;
  version: string;
  /** What a program on PATH must print, given `versionArgs`, to be used instead. */
  versionPattern: RegExp;
  /** Absent for one that is never taken from PATH. */
  acceptedVersions?: string;
  programs: string[];
  versionArgs(program: string): string[];
  condaPackages: string[];
  /** Where its conda package puts a program. Default: in `bin`. */
  condaPath?(program: string, version: string): string;
  /** For a tool that conda-forge lacks, and whose version matters little. Any one of them may have it. */
  debianPackages?: string[];
  release(program: string, version: string, platform?: string): Release;
}

const OS = process.platform;
export const ARCH = process.arch === "x64" ? "amd64" : process.arch;

export const NODE_PROGRAMS = ["kubeadm", "kubelet"];
const CLUSTER_PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"];

export const KUBERNETES: Tool = {
  name: "Kubernetes",
  version: "1.34.3",
  versionPattern: /\bv1\.34\.\d/,
  acceptedVersions: "1.34",
  programs: OS === "linux" ? [...CLUSTER_PROGRAMS, ...NODE_PROGRAMS] : CLUSTER_PROGRAMS,
  versionArgs: (program) => ({ kubectl: ["version", "--client"], kubeadm: ["version"] })[program] ?? ["--version"],
  condaPackages: ["kubernetes-server", "kubernetes-client", ...(OS === "linux" ? ["kubernetes-node"] : [])],
  release(program, version) {
    const url = `https://dl.k8s.io/release/v${version}/bin/${OS}/${ARCH}/${program}`;
    return { url, checksumUrl: `${url}.sha256` };
  },
};

/** Only real machines run it. */
export const KUBE_PROXY: Tool = {
  ...KUBERNETES,
  name: "kube-proxy",
  programs: ["kube-proxy"],
  condaPackages: ["kubernetes-node"],
};

export const HELM: Tool = {
  name: "Helm",
  version: "4.2.0",
  versionPattern: /^v(3\.(1[4-9]|[2-9]\d)|4\.\d+)\b/,
  acceptedVersions: "3.14 or later",
  programs: ["helm"],
  versionArgs: () => ["version", "--short"],
  condaPackages: ["kubernetes-helm"],
  release(program, version) {
    const url = `https://get.helm.sh/helm-v${version}-${OS}-${ARCH}.tar.gz`;
    return { url, checksumUrl: `${url}.sha256sum`, member: `${OS}-${ARCH}/${program}` };
  },
};

export const OPENTOFU: Tool = {
  name: "OpenTofu",
  version: "1.11.5",
  versionPattern: /^OpenTofu v1\.(1\d|[2-9]\d)\./,
  acceptedVersions: "1.10 or later",
  programs: ["tofu"],
  versionArgs: () => ["version"],
  condaPackages: ["opentofu"],
  release(program, version, platform = `${OS}_${ARCH}`) {
    const base = `https://github.com/opentofu/opentofu/releases/download/v${version}/tofu_${version}`;
    return { url: `${base}_${platform}.tar.gz`, checksumUrl: `${base}_SHA256SUMS`, member: program };
  },
};

// Only some suites need the rest.

export const HELM_3: Tool = {
  ...HELM,
  version: "3.19.0",
  versionPattern: /^v3\.(1[7-9]|[2-9]\d)\b/,
  acceptedVersions: "3.17 to 3.x",
};

/** OpenTofu starts it, so it is never taken from PATH. */
export const GOOGLE_PLUGIN: Tool = {
  name: "terraform-provider-google",
  version: "7.33.0",
  versionPattern: /(?!)/,
  programs: ["terraform-provider-google"],
  versionArgs: () => [],
  condaPackages: ["terraform-provider-google"],
  condaPath: (program, version) =>
    `plugins/registry.terraform.io/hashicorp/google/${version}/${OS}_${ARCH}/${program}_v${version}`,
  release(program, version) {
    const base = `https://releases.hashicorp.com/${program}/${version}/${program}_${version}`;
    return { url: `${base}_${OS}_${ARCH}.zip`, checksumUrl: `${base}_SHA256SUMS`, member: `${program}_v${version}_x5` };
  },
};

export const ACTIONLINT: Tool = {
  name: "actionlint",
  version: "1.7.12",
  versionPattern: /^v?1\.([7-9]|\d\d)\./,
  acceptedVersions: "1.7 or later",
  programs: ["actionlint"],
  versionArgs: () => ["-version"],
  condaPackages: ["actionlint"],
  release(program, version) {
    const base = `https://github.com/rhysd/actionlint/releases/download/v${version}/actionlint_${version}`;
    return { url: `${base}_${OS}_${ARCH}.tar.gz`, checksumUrl: `${base}_checksums.txt`, member: program };
  },
};

export const PROMTOOL: Tool = {
  name: "promtool",
  version: "2.42.0",
  versionPattern: /^promtool, version (2\.[3-9]\d|[3-9])\./,
  acceptedVersions: "2.30 or later",
  programs: ["promtool"],
  versionArgs: () => ["--version"],
  condaPackages: [],
  debianPackages: ["promtool", "prometheus"],
  release(program, version) {
    const [base, name] = [
      `https://github.com/prometheus/prometheus/releases/download/v${version}`,
      `prometheus-${version}.${OS}-${ARCH}`,
    ];
    return { url: `${base}/${name}.tar.gz`, checksumUrl: `${base}/sha256sums.txt`, member: `${name}/${program}` };
  },
};

/** The node image in kind-config.yaml is this version's. */
export const KIND: Tool = {
  name: "kind",
  version: "0.31.0",
  versionPattern: /^kind v0\.(3[1-9]|[4-9]\d)\./,
  acceptedVersions: "0.31 or later",
  programs: ["kind"],
  versionArgs: () => ["version"],
  condaPackages: ["kubernetes-kind"],
  release(program, version) {
    const url = `https://github.com/kubernetes-sigs/kind/releases/download/v${version}/${program}-${OS}-${ARCH}`;
    return { url, checksumUrl: `${url}.sha256sum` };
  },
};
