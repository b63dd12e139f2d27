// A stand-in for how Flux's source-controller builds a chart from a GitRepository.
import { cpSync, existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { resolveInRepository } from "../repository.ts";

/** Works in the empty folder `root`, and gives the folder of the built chart. */
export function buildAsFlux(chart: string, root: string): string {
  const [artifact, built] = [join(root, "artifact"), join(root, chart)];
  // A repository's artifact has no symbolic links.
  cpSync(resolveInRepository("charts"), artifact, {
    recursive: true,
    filter: (path) => !lstatSync(path).isSymbolicLink(),
  });
  cpSync(join(artifact, chart), built, { recursive: true });
  // It adds the chart's own missing dependencies, and not theirs.
  const { dependencies } = parse(readFileSync(join(built, "Chart.yaml"), "utf8")) as {
    dependencies: { name: string; repository?: string }[];
  };
  for (const { name, repository = `file://charts/${name}` } of dependencies) {
    const source = join(artifact, chart, repository.replace("file://", ""));
    if (!existsSync(source)) throw new Error(`failed to add local dependency '${name}': no chart found`);
    cpSync(source, join(built, "charts", name), { recursive: true });
  }
  return built;
}
