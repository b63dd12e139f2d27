import { findBundle, run } from "@nodeyard/lab";
import type { DemoEnvironment } from "./environment.ts";
import type { Narrator } from "./narrator.ts";

/** Runs the real command against the lab's host until its output matches, and shows that. `hiddenFlags` hold paths. */
export async function showNodeyard(
  { host }: DemoEnvironment,
  narrator: Narrator,
  { words, hiddenFlags = [], expected }: { words: string[]; hiddenFlags?: string[]; expected: RegExp },
): Promise<void> {
  const args = [findBundle("cli"), ...words, ...hiddenFlags, `--kubeconfig=${host.kubeconfig}`];
  const output = await narrator.waitFor(`nodeyard ${words[0]} to show ${String(expected)}`, async () => {
    const text = await run(process.execPath, args);
    return expected.test(text) && text;
  });
  narrator.showCommand(["nodeyard", ...words]);
  narrator.print(output.trimEnd().replace(/^(?=.)/gm, "    "));
}
