import { expect, it } from "vitest";
import { findPauseImage } from "./placeholders.ts";

it.each<[string[], string?]>([
  [["registry.k8s.io/pause@sha256:ab", "registry.k8s.io/pause:3.10.1"], "registry.k8s.io/pause:3.10.1"],
  [["docker.io/rancher/mirrored-pause:3.6"], "docker.io/rancher/mirrored-pause:3.6"],
  [["a.example/pause:1", "own.example/sandbox:1"], "own.example/sandbox:1"],
  [["a.example/menopause:1", "a.example/pause/shell:1"]],
])("of the images %j, a placeholder runs %s", (names, image) => {
  const node = { metadata: { name: "a" }, status: { images: [{ names }] } };
  expect(findPauseImage(node, [undefined, "own.example/sandbox:1"])).toBe(image);
});
