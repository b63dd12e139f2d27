import { existsSync } from "node:fs";
import { resolveInRepository } from "@nodeyard/config/release";

export { resolveInRepository };

export function findBundle(packageName: string): string {
  const bundle = resolveInRepository("packages", packageName, "dist/main.js");
  if (!existsSync(bundle)) throw new Error(`${bundle} is missing. Run \`npm run build\`.`);
  return bundle;
}
