import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { resolveInRepository } from "@nodeyard/config/release";
import { expect, it } from "vitest";

const listPages = (folder: string) =>
  readdirSync(resolveInRepository(folder), { recursive: true, encoding: "utf8" }).flatMap((path) =>
    path.endsWith(".md") ? join(folder, path) : [],
  );
const read = (page: string) => readFileSync(resolveInRepository(page), "utf8");
const listAnchors = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

it("every link and every path of a chart or example in the docs leads somewhere, and the README lists every page", () => {
  const broken = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    ...listPages("docs"),
    ...listPages("examples"),
  ].flatMap((page) => {
    const links = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(resolveInRepository(target)) || (anchor && !listAnchors(target).includes(anchor));
    });
    const paths = [...read(page).matchAll(/(?<=[ `])(?:charts|examples|e2e)\/[\w./-]*\w/g)].filter(
      ([path]) => !existsSync(resolveInRepository(path)),
    );
    return [...links, ...paths].map(([text]) => `${page}: ${text}`);
  });
  expect([...broken, ...listPages("docs").filter((page) => !read("README.md").includes(page))]).toEqual([]);
});
