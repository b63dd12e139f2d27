/** One file that a tool's makers publish, and the file in which they publish its SHA-256. */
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
  fits: RegExp;
  fitting: string;
  programs: string[];
  versionArgs(program: string): string[];
  condaPackages: string[];
  release(program: string, version: string): Release;
}

const OS = process.platform;
export const ARCH = process.arch === "x64" ? "amd64" : process.arch;

export const NODE_PROGRAMS = ["kubeadm", "kubelet"];
const CLUSTER_PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"];

export const KUBERNETES: Tool = {
  name: "Kubernetes",
  version: "1.34.3",
  fits: /\bv1\.34\.\d/,
  fitting: "1.34",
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
  fits: /^v(3\.(1[4-9]|[2-9]\d)|4\.\d+)\b/,
  fitting: "3.14 or later",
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
  fits: /^OpenTofu v1\.(1\d|[2-9]\d)\./,
  fitting: "1.10 or later",
  programs: ["tofu"],
  versionArgs: () => ["version"],
  condaPackages: ["opentofu"],
  release(program, version) {
    const base = `https://github.com/opentofu/opentofu/releases/download/v${version}/tofu_${version}`;
    return { url: `${base}_${OS}_${ARCH}.tar.gz`, checksumUrl: `${base}_SHA256SUMS`, member: program };
  },
};
