import { chmod, copyFile, mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { describeOptions, findClosest, parseOptions, UsageError } from "@nodeyard/config";
import { readReleaseVersion } from "@nodeyard/config/release";
import {
  ARCH,
  buildBridge,
  compileGoTool,
  download,
  ETCDUTL,
  findProgram,
  LOCAL_REGISTRY,
  obtainTool,
  OPENTOFU,
  resolveInRepository,
  run,
} from "@nodeyard/lab";

export const SERVICES = [
  "placement-webhook",
  "node-syncer",
  "kubelet-proxy",
  "karpenter-shim",
  "vm-provider",
  "tofu-provider",
  "metal-provider",
  "capi-provider",
  "cloud-controller",
  "tenant-cluster",
];
const ENGINES = ["docker", "podman", "buildah"];
const PUBLISHED = ["amd64", "arm64"];

const OPTIONS = {
  push: {
    value: "REGISTRY",
    help: `publish there, for ${PUBLISHED.join(" and ")} (default: only build, as ${LOCAL_REGISTRY}/NAME)`,
  },
  tag: { value: "TAG", help: "default: the version" },
  engine: { value: "PROGRAM", help: `${ENGINES.join(", ")}, or a path to one (default: the first that works)` },
  "build-arg": { value: "NAME=IMAGE", repeats: true, help: "another BASE, NGINX_BASE or GIT_BASE" },
  help: { help: "show this" },
} as const;

export interface ImagePlan {
  engine: string;
  services: string[];
  tag: string;
  push?: string;
  buildArgs: string[];
}

/** Undefined if only help was asked for. */
export async function planImages(args: string[]): Promise<ImagePlan | undefined> {
  const { options, operands } = parseOptions(args, OPTIONS);
  if (options.help) return void process.stdout.write(`npm run images -- [SERVICE...]\n\n${describeOptions(OPTIONS)}`);
  for (const name of operands.filter((operand) => !SERVICES.includes(operand))) {
    throw new UsageError(
      `"${name}" is not a service. Write ${findClosest(name, SERVICES) ?? `one of ${SERVICES.join(", ")}`}.`,
    );
  }
  const { push, tag = readReleaseVersion(), "build-arg": buildArgs = [] } = options;
  if (push?.includes("://"))
    throw new UsageError("--push takes no scheme. Write a name such as registry.example/nodeyard.");
  const engine = options.engine ?? (await findWorkingEngine());
  return {
    engine,
    services: operands.length > 0 ? operands : SERVICES,
    tag,
    push: push?.replace(/\/$/, ""),
    buildArgs,
  };
}

/** Docker's client is often there without its daemon. */
async function findWorkingEngine(): Promise<string> {
  for (const engine of ENGINES.filter((name) => findProgram(name))) {
    if (
      await run(engine, ["info"]).then(
        () => true,
        () => false,
      )
    )
      return engine;
  }
  throw new Error(`None of ${ENGINES.join(", ")} works here. Install one, or start its daemon.`);
}

function getImageName({ push = LOCAL_REGISTRY, tag }: ImagePlan, service: string): string {
  return `${push}/${service}:${tag}`;
}

/** The engine's arguments, call by call. */
export function listEngineCalls(plan: ImagePlan, service: string): string[][] {
  const image = getImageName(plan, service);
  const platforms = (plan.push ? PUBLISHED : [ARCH]).map((arch) => `linux/${arch}`).join();
  const what = [
    `--target=${service}`,
    `--platform=${platforms}`,
    ...plan.buildArgs.map((pair) => `--build-arg=${pair}`),
  ];
  if (!plan.push) return [["build", ...what, `--tag=${image}`, "."]];
  if (basename(plan.engine) === "docker") return [["buildx", "build", ...what, `--tag=${image}`, "--push", "."]];
  // A list that is left from an earlier run would be added to, so each run has its own.
  const list = `${LOCAL_REGISTRY}/${service}:list-${process.pid}`;
  return [
    ["build", ...what, `--manifest=${list}`, "."],
    ["manifest", "push", "--all", list, `docker://${image}`],
    ["manifest", "rm", list],
  ];
}

/** The bundles must have been built. Resolves with the images' names. */
export async function buildImages(plan: ImagePlan, say: (line: string) => unknown): Promise<string[]> {
  for (const arch of plan.push ? PUBLISHED : [ARCH]) {
    const directory = resolveInRepository("dist", `linux-${arch}`);
    await mkdir(directory, { recursive: true });
    say(`Preparing the programs for linux/${arch}. The first Karpenter for an architecture takes minutes.`);
    const platform = { GOOS: "linux", GOARCH: arch };
    if (plan.services.includes("karpenter-shim")) await buildBridge(join(directory, "bridge"), platform);
    if (plan.services.includes("tenant-cluster")) await compileGoTool(ETCDUTL, join(directory, "etcdutl"), platform);
    if (plan.services.includes("tofu-provider")) await placeTofu(join(directory, "tofu"), arch);
  }
  // Whatever the umask was, the images' user must be able to read and run what is copied.
  await run(
    "chmod",
    [
      "-R",
      "a+rX",
      "LICENSE",
      "dist",
      ...plan.services.flatMap((name) => [`packages/${name}/dist`, `packages/${name}/package.json`]),
    ],
    { cwd: resolveInRepository() },
  );
  for (const service of plan.services) {
    for (const call of listEngineCalls(plan, service)) await run(plan.engine, call, { cwd: resolveInRepository() });
    say(`${plan.push ? "pushed" : "built"} ${getImageName(plan, service)}`);
  }
  return plan.services.map((service) => getImageName(plan, service));
}

async function placeTofu(target: string, arch: string): Promise<void> {
  // What PATH has may be another version, or a version manager's script.
  const pinned = { ...OPENTOFU, fits: /(?!)/ };
  if (process.platform === "linux" && arch === ARCH) return copyFile(await obtainTool(pinned), target);
  const scratch = await mkdtemp(join(tmpdir(), "nodeyard-tofu-"));
  try {
    await download(OPENTOFU.release("tofu", OPENTOFU.version, `linux_${arch}`), join(scratch, "program"), scratch);
    await copyFile(join(scratch, "program"), target);
    await chmod(target, 0o755);
  } finally {
    await rm(scratch, { recursive: true });
  }
}
