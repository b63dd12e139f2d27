import { expect, it } from "vitest";
import { loadValues } from "./values.ts";

function load(texts: Record<string, string>, settings = ["image.registry=r"], chart = "node-syncer") {
  return loadValues({ chart, namespace: "ns", files: Object.keys(texts), settings, readFile: (path) => texts[path]! });
}

it("merges maps by key and replaces lists, with later files and then --set winning", () => {
  const texts = {
    "1.yaml": "mode: all\nimage: {registry: one, tag: one}\ntolerations: [a, b]",
    "2.yaml": "image: {registry: two, tag: two}\ntolerations: [c]",
  };
  expect(load(texts, ["image.tag=three"])).toEqual({
    mode: "all",
    image: { registry: "two", tag: "three" },
    tolerations: ["c"],
  });
});

it("quotes each label value, so that Helm leaves it as it was written", () => {
  const texts = { "v.yaml": "mode: selector\nnodeSelector: {a: 4, b: True}\nreplicas: 3" };
  expect(load(texts, ["image.registry=r,image.tag=123"])).toMatchObject({
    nodeSelector: { a: "4", b: "True" },
    image: { tag: "123" },
    replicas: 3,
  });
});

it.each([
  ["replicas=2", { replicas: 2 }],
  ["kubeletProxy.byIP=true", { kubeletProxy: { byIP: true } }],
  ["image.tag=007", { image: { tag: "007" } }],
  ["image.tag=1.10", { image: { tag: "1.10" } }],
  ["nodeSelector=pool=a", { nodeSelector: "pool=a" }],
])("reads --set %s", (setting, values) => {
  expect(load({}, ["image.registry=r", setting])).toMatchObject(values);
});

it.each(["replicas", "=1", "a[0]=1", "a={b}", ""])("refuses --set %j", (setting) => {
  expect(() => load({}, [setting])).toThrow(`--set "${setting}" is not understood`);
});

it.each<[Record<string, string>, string[], RegExp]>([
  [{ "1.yaml": "\nmode: al" }, [], /^1.yaml:2: mode: .*\nimage.registry: is missing/],
  [{ "1.yaml": "mode: all", "2.yaml": "\n\nmode: al", "3.yaml": "replicas: 1" }, [], /^2.yaml:3: mode: /],
  [{ "1.yaml": "tolerations:\n- a\n- '=='" }, [], /^1.yaml:3: tolerations\[1]: /],
  [{}, ["mode=al"], /^mode: /],
  [{ "1.yaml": "[a]" }, [], /^1.yaml:1: the file: is not a map/],
])("says where a mistake in %j and %j is", (texts, settings, message) => {
  expect(() => load(texts, settings)).toThrow(message);
});

it("asks for the umbrella chart's registry under its own key", () => {
  expect(() => load({}, ["sharedNodes.host=true"], "nodeyard")).toThrow(
    "--set global.nodeyard.image.registry=REGISTRY",
  );
});
