import { stripVTControlCharacters } from "node:util";
import { expect, it } from "vitest";
import { formatExplanation, toJsonOutput } from "./format.ts";

const steps = [{ kind: "pod", name: "shop/web", finding: "is Pending" }];
const explanation = { steps, reason: "Gated", cause: "It is gated.", fix: "Remove the gate." };

it("prints the steps, the cause and the fix", () => {
  expect(stripVTControlCharacters(formatExplanation(explanation))).toBe(
    "pod shop/web is Pending\n\nCause: It is gated.\nFix:   Remove the gate.",
  );
});

it("lets no text from a cluster clear the terminal", () => {
  const text = "\u001b[2J";
  const hostile = { steps: [{ kind: text, name: text, finding: text }], reason: "", cause: text, fix: text };
  expect(formatExplanation(hostile)).not.toContain(text);
});

it("keeps the keys of the JSON output", () => {
  expect(JSON.stringify(toJsonOutput("pod", "shop/web", explanation))).toBe(
    '{"pod":"shop/web","steps":[{"kind":"pod","name":"shop/web","finding":"is Pending"}],"reason":"Gated","cause":"It is gated.","mend":"Remove the gate."}',
  );
});
