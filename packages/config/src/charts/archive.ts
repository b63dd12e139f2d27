import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "fflate";
import { createTar } from "nanotar";
import { parse } from "yaml";
import { resolveInRepository } from "../release.ts";

/** A chart as Helm packages it, but with the same bytes on every computer: no times, no owners, and not Node's own zlib. */
export function packChart(chart: string): Buffer {
  const files = readChartFiles(chart).sort((a, b) => (a.name < b.name ? -1 : 1));
  const archive = createTar(files, { attrs: { mtime: 0, uid: 0, gid: 0, user: "", group: "", mode: "644" } });
  return Buffer.from(gzipSync(archive, { level: 9, mtime: 0 }));
}

/** Dependencies are found by name, because npm packs no symbolic links. */
function readChartFiles(chart: string): { name: string; data: string }[] {
  const read = (path: string): string =>
    readFileSync(resolveInRepository("charts", chart, path), "utf8").replaceAll("\r\n", "\n");
  const list = (folder: string): string[] =>
    readdirSync(resolveInRepository("charts", chart, folder), { withFileTypes: true }).flatMap((entry) => {
      if (entry.isDirectory()) return entry.name === "charts" ? [] : list(`${folder}${entry.name}/`);
      return /^[^.].*\.(yaml|json|tpl|txt)$/.test(entry.name) ? [folder + entry.name] : [];
    });
  const { dependencies = [] } = parse(read("Chart.yaml")) as { dependencies?: { name: string }[] };
  return [
    ...list("").map((path) => ({ name: `${chart}/${path}`, data: read(path) })),
    ...dependencies
      .flatMap(({ name }) => readChartFiles(name))
      .map(({ name, data }) => ({ name: `${chart}/charts/${name}`, data })),
  ];
}
