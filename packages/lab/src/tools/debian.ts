import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { getErrorMessage } from "@nodeyard/types";
import { ensureCached } from "./cache.ts";
import { getLastLines, run } from "./run.ts";

/** apt fetches the packages, which are unpacked into `target` and never installed. */
export async function unpackPackages(
  names: string[],
  target: string,
  scratch: string,
  { withMissingLibraries = false } = {},
): Promise<void> {
  const cwd = join(scratch, "apt");
  await mkdir(join(cwd, "lists/partial"), { recursive: true });
  const apt = (...args: string[]): Promise<string> =>
    run("apt-get", ["-o", "APT::Sandbox::User=root", ...args], { cwd });
  const fetch = async (...options: string[]): Promise<void> => {
    const plan = withMissingLibraries
      ? await apt(...options, "install", "--simulate", "--no-install-recommends", ...names)
      : "";
    await apt(...options, "download", ...new Set([...names, ...(plan.match(/(?<=^Inst )lib\S+/gm) ?? [])]));
  };
  try {
    await fetch().catch(async () => {
      // The system's package lists are missing or old. They stay as they are, and fresh ones go here.
      const privately = ["-o", `Dir::State::Lists=${cwd}/lists`, "-o", `Dir::Cache=${cwd}`];
      await apt(...privately, "update").catch(() => "one unreachable source need not matter");
      await fetch(...privately);
    });
  } catch (error) {
    throw new Error(`${names[0]} is unavailable from apt.\n${getLastLines(getErrorMessage(error), 1)}`);
  }
  for (const archive of (await readdir(cwd)).filter((name) => name.endsWith(".deb"))) {
    await run("dpkg-deb", ["--extract", archive, target], { cwd });
  }
}

/** The computer's own distribution's build, which fits its libraries. */
export async function obtainNginx(): Promise<{ program: string; streamModule: string }> {
  const root = await ensureCached("nginx", (directory, scratch) =>
    unpackPackages(["nginx", "libnginx-mod-stream"], directory, scratch),
  );
  return {
    program: join(root, "usr/sbin/nginx"),
    streamModule: join(root, "usr/lib/nginx/modules/ngx_stream_module.so"),
  };
}
