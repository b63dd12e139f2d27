import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { getLabExpiry, type Lab, resolveInRepository, run } from "@nodeyard/lab";
import { issueCertificate, type KeyPair } from "@nodeyard/service";

/** Starts bench/NAME.ts, a baseline's HTTPS server. Its arguments are a port, a certificate, a key, and then `args`. */
export async function startBaseline(lab: Lab, name: string, signer: KeyPair, ...args: string[]): Promise<number> {
  const file = (suffix: string): string => join(lab.directory, `${name}.${suffix}`);
  const source = resolveInRepository("bench", `${name}.ts`);
  await run(resolveInRepository("node_modules/.bin/esbuild"), [
    source,
    "--bundle",
    "--platform=node",
    `--outfile=${file("cjs")}`,
  ]);
  const { cert, key } = await issueCertificate(signer, {
    commonName: name,
    names: ["127.0.0.1"],
    expires: getLabExpiry(),
  });
  writeFileSync(file("crt"), cert);
  writeFileSync(file("key"), key);
  const port = await lab.port();
  await lab.spawn(name, [process.execPath, file("cjs"), String(port), file("crt"), file("key"), ...args]);
  return port;
}
