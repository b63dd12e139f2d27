import { toUnixSeconds } from "@nodeyard/types";
import { expect, it } from "vitest";
import { alignWindow, formatTime, parseTime, resolveWindow } from "./window.ts";

const NOW = toUnixSeconds("2027-03-15T12:00:00Z");
const resolve = (since: string, until = "0s") =>
  resolveWindow(parseTime("--since", since), parseTime("--until", until), NOW);

it.each([
  ["30d", "2027-02-13T12:00:00Z"],
  ["1.5d", "2027-03-14T00:00:00Z"],
  ["1d2h30m", "2027-03-14T09:30:00Z"],
  ["99999999d", "1970-01-01T00:00:00Z"],
  ["2027-01", "2027-01-01T00:00:00Z"],
  ["2027-01-31", "2027-01-31T00:00:00Z"],
  ["2027-01-31 08:00", "2027-01-31T08:00:00Z"],
  ["2027-01-31T08:00:05.9Z", "2027-01-31T08:00:05Z"],
  ["2027-01-31T08:00+02:00", "2027-01-31T06:00:00Z"],
])("--since %s is %s", (text, time) => expect(formatTime(resolve(text).from)).toBe(time));

it.each(["", "30", "-1d", "1w", "yesterday", "2027-13", "2027-02-30", "2027-01-31T25:00", "01/02/2027"])(
  "refuses %j",
  (text) => expect(() => resolve(text)).toThrow(`--since "${text}" is not a time. Write an age such as 30d`),
);

it("ends now at the latest, and refuses a window that runs backwards", () => {
  expect(resolve("2027-03", "2027-04").to).toBe(NOW);
  expect(() => resolve("2027-04", "2027-05")).toThrow("is in the future. The host's time is 2027-03-15T12:00:00Z.");
  expect(() => resolve("30d", "2027-01")).toThrow("is after --until 2027-01-01T00:00:00Z");
});

it.each([
  ["that cuts nothing stays", [5, 40], [5, 40]],
  ["that ends where totals do stays", [10, 30], [10, 30]],
  ["that cuts two moves back", [15, 25], [10, 20]],
  ["inside one becomes it", [22, 25], [20, 30]],
])("a window %s", (_, [from = 0, to = 0], expected) => {
  const totals = [10, 20].map((start) => ({ from: start, to: start + 10 }));
  expect(Object.values(alignWindow({ from, to }, totals))).toEqual(expected);
});
