import { expect, it } from "vitest";
import { findDeclarations } from "./declarations.ts";

it.each([
  ["nothing", "", false, false],
  ["both", 'variable vcluster {}\nterraform {\r\n  backend "gcs" {\r\n  }\r\n}', true, true],
  [
    "a cloud block",
    'terraform {\n  required_providers {\n    a = { source = "b" }\n  }\n  cloud {\n  }\n}',
    false,
    true,
  ],
  ["them in comments", '# variable "vcluster" {\n/* terraform {\n backend "s3" { */ // }', false, false],
  ["them in a heredoc", 'locals {\n  a = <<-E\n  }\n  variable "vcluster" {\n  E\n}', false, false],
  [
    "a resource's backend",
    'resource "a" "b" {\n  c = "${d["e"]}"\n  backend {\n  }\n}\nvariable "vcluster" {\n}',
    true,
    false,
  ],
])("a module that declares %s", (_, text, hasVariable, hasBackend) => {
  expect(findDeclarations({ "main.tf": text })).toEqual({ hasVariable, hasBackend });
});

it("a module in JSON declares them too", () => {
  const text = JSON.stringify({ variable: { vcluster: {} }, terraform: { backend: { s3: {} } } });
  expect(findDeclarations({ "main.tf.json": text })).toEqual({ hasVariable: true, hasBackend: true });
});

it("leaves a JSON file that is invalid to OpenTofu", () => {
  expect(findDeclarations({ "main.tf.json": "{" })).toEqual({ hasVariable: false, hasBackend: false });
});
