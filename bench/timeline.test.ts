import { expect, it } from "vitest";
import { Timeline } from "./timeline.ts";

function split(marks: [string, number][], points: string[]) {
  const timeline = new Timeline<string>();
  for (const [point, at] of marks) timeline.mark(point, at);
  return Object.fromEntries(timeline.split(points));
}

it("gives each stage its seconds, from the first time that a point was passed", () => {
  const marks = Object.entries({ start: 1000, boot: 3000, end: 3500 });
  expect(split([...marks, ["boot", 3400]], ["start", "boot", "end"])).toEqual({ boot: 2, end: 0.5 });
});

it("adds up to the whole when points are seen out of order", () => {
  const marks = Object.entries({ start: 0, a: 2000, b: 1000, c: 9000, end: 5000 });
  expect(split(marks, ["start", "a", "b", "c", "end"])).toEqual({ a: 2, b: 0, c: 3, end: 0 });
});

it("refuses a point that was never passed", () => {
  expect(() => split([["start", 0]], ["start", "end"])).toThrow('the point "end" was never passed');
});
