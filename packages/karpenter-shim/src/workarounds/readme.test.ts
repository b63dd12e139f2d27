import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";

const read = (path: string) => readFileSync(new URL(path, import.meta.url), "utf8");
const files = readdirSync(new URL(".", import.meta.url)).filter((name) => /(?<!\.test)\.ts$/.test(name));

it.each([...files, "../../bridge/workarounds.go", "../../bridge/leavingpods.go"])(
  "%s is listed, and names upstream's code and tests that exist",
  (file) => {
    const source = read(file);
    expect(read("README.md")).toContain(`(${file})`);
    expect(source).toMatch(/\/\/ Upstream: `[\w.]+` in \S+\.go/);
    const tests = [...source.matchAll(/\/\/ Test: (\S+), "([^"]+)"/g)];
    expect(tests).not.toEqual([]);
    expect(
      tests.filter(([, path, title]) => !read(`../../../../${path}`).includes(title!)).map(([line]) => line),
    ).toEqual([]);
  },
);
