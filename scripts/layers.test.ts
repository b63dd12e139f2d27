import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { resolveInRepository } from "@nodeyard/lab";
import { expect, it } from "vitest";

const LAYERS = ["types", "kube", "service", "provider"];

function allowedFor(name: string): string[] {
  if (LAYERS.includes(name)) return LAYERS.slice(0, LAYERS.indexOf(name));
  if (name === "release") return [];
  return [...LAYERS, ...({ lab: ["release"], cli: ["lab", "release"] }[name] ?? [])];
}

it.each(readdirSync(resolveInRepository("packages")))(
  "%s imports only the layers below it, and declares them",
  (name) => {
    const root = resolveInRepository("packages", name);
    const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    const files = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" }).filter((file) =>
      /(?<!\.test)\.ts$/.test(file),
    );
    const offences = files.flatMap((file) => {
      const path = join(root, "src", file);
      const imports = [...readFileSync(path, "utf8").matchAll(/ from "([^"]+)";$/gm)].map((match) => match[1]!);
      const isAllowed = (target: string) => {
        if (target.startsWith(".")) return resolve(dirname(path), target).startsWith(`${root}/`);
        // The command checks values with the services' own schemas.
        const isSchema = name === "cli" && target.endsWith("/config");
        const isBelow =
          isSchema || !target.startsWith("@nodeyard/") || allowedFor(name).includes(target.split("/")[1]!);
        return target.startsWith("node:") || (/^(@[^/]+\/)?[^/]+/.exec(target)![0] in dependencies && isBelow);
      };
      return imports.filter((target) => !isAllowed(target)).map((target) => `${file}: ${target}`);
    });
    expect(files.length).toBeGreaterThan(0);
    expect(offences).toEqual([]);
  },
);
