import { existsSync } from "node:fs";
import { inRepository } from "@nodeyard/release";

export { inRepository };

export function bundleOf(packageName: string): string {
  const bundle = inRepository("packages", packageName, "dist/main.js");
  if (!existsSync(bundle)) throw new Error(`${bundle} is missing. Run \`npm run build\`.`);
  return bundle;
}
