import { copyFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { getErrorMessage } from "@nodeyard/types";
import { ensureCached, getEntryPath, isCached } from "./cache.ts";
import { unpackPackages } from "./debian.ts";
import { download } from "./download.ts";
import type { Tool } from "./pins.ts";
import { findProgram, getLastLines, run } from "./run.ts";

/** Paths by program name. */
export type Programs = Record<string, string>;

function getEntryName({ name, version }: Tool): string {
  return `${name.toLowerCase()}-${version}`;
}

function getProgramPaths(directory: string, tool: Tool): Programs {
  return Object.fromEntries(tool.programs.map((program) => [program, join(directory, program)]));
}

/** The needed programs of a tool if nothing has to be fetched: from PATH when all have an accepted version, else from the cache. */
export async function findPresentPrograms(tool: Tool, needed = tool.programs): Promise<Programs | undefined> {
  const onPath = needed.flatMap((program): [string, string][] => {
    const path = findProgram(program);
    return path ? [[program, path]] : [];
  });
  const hasAcceptedVersion = ([program, path]: [string, string]): Promise<boolean> =>
    run(path, tool.versionArgs(program)).then(
      (version) => tool.versionPattern.test(version),
      () => false,
    );
  if (onPath.length === needed.length && (await Promise.all(onPath.map(hasAcceptedVersion))).every(Boolean)) {
    return Object.fromEntries(onPath);
  }
  return isCached(getEntryName(tool)) ? getProgramPaths(getEntryPath(getEntryName(tool)), tool) : undefined;
}

/** The path of a tool's first program, fetched if need be. */
export async function obtainTool(tool: Tool): Promise<string> {
  const [path = ""] = Object.values((await findPresentPrograms(tool)) ?? (await fetchPrograms(tool)));
  return path;
}

/** Fetches the pinned version into the cache: from conda-forge if it can, else from the upstream release. */
export async function fetchPrograms(tool: Tool): Promise<Programs> {
  const directory = await ensureCached(getEntryName(tool), async (target, scratch) => {
    const attempts: string[] = [];
    const sources = {
      ...(tool.condaPackages.length > 0 && { "conda-forge": fetchFromConda }),
      ...(tool.debianPackages && { apt: fetchFromApt }),
      download: fetchFromUpstream,
    };
    for (const [source, fetch] of Object.entries(sources)) {
      try {
        return await fetch(tool, target, scratch);
      } catch (error) {
        attempts.push(`  ${source}: ${getLastLines(getErrorMessage(error), 1).trim()}`);
      }
    }
    const fix = tool.acceptedVersions
      ? `Put ${tool.programs.join(", ")} (${tool.acceptedVersions}) on PATH, or fix one of these.`
      : "Fix one of these.";
    throw new Error([`${tool.name} ${tool.version} is unavailable. ${fix}`, ...attempts].join("\n"));
  });
  return getProgramPaths(directory, tool);
}

async function fetchFromConda(tool: Tool, target: string, scratch: string): Promise<void> {
  const conda = ["micromamba", "mamba", "conda"].map((name) => findProgram(name)).find(Boolean);
  if (!conda) throw new Error("none of micromamba, mamba and conda is on PATH");
  const prefix = join(scratch, "environment");
  const packages = tool.condaPackages.map((name) => `${name}=${tool.version}`);
  // The environment is thrown away, so it must leave no trace in the user's own conda set-up.
  const env = {
    CONDA_PKGS_DIRS: join(scratch, "packages"),
    CONDA_REGISTER_ENVS: "false",
    MAMBA_REGISTER_ENVS: "false",
    ...(basename(conda) === "micromamba" && { MAMBA_ROOT_PREFIX: join(scratch, "root") }),
  };
  await run(conda, ["create", "--yes", "--prefix", prefix, "--override-channels", "-c", "conda-forge", ...packages], {
    env,
  });
  for (const program of tool.programs)
    await copyFile(join(prefix, tool.condaPath?.(program, tool.version) ?? `bin/${program}`), join(target, program));
}

async function fetchFromApt({ debianPackages = [], programs }: Tool, target: string, scratch: string): Promise<void> {
  const unpack = (name: string): Promise<void> => unpackPackages([name], join(scratch, "root"), join(scratch, name));
  await Promise.allSettled(debianPackages.map(unpack));
  for (const program of programs) await copyFile(join(scratch, "root/usr/bin", program), join(target, program));
}

async function fetchFromUpstream(tool: Tool, target: string, scratch: string): Promise<void> {
  const downloads = tool.programs.map((program) =>
    download(tool.release(program, tool.version), join(target, program), scratch),
  );
  // All must end before the scratch directory goes.
  await Promise.allSettled(downloads);
  await Promise.all(downloads);
}
