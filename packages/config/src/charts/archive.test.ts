import { gunzipSync } from "node:zlib";
import { parseTar } from "nanotar";
import { expect, it } from "vitest";
import { packChart } from "./archive.ts";

it("packs a chart with its dependency, in order and with no times", () => {
  const archive = packChart("metal-provider");
  const files = parseTar(new Uint8Array(gunzipSync(archive)));
  const names = files.map(({ name }) => name);
  expect(names).toEqual(
    expect.arrayContaining(["metal-provider/Chart.yaml", "metal-provider/charts/library/templates/_rbac.tpl"]),
  );
  expect(names).toEqual([...new Set(names)].sort());
  const gzipTime = archive.readUInt32LE(4);
  expect(new Set([gzipTime, ...files.map(({ attrs }) => attrs?.mtime)])).toEqual(new Set([0]));
});
