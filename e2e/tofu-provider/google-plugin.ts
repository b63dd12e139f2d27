// Google's real plugin, with every call of it kept on loopback.
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { ARCH, ComputeApiStandIn, createHttpServer, GOOGLE_PLUGIN, type Lab, obtainTool } from "@nodeyard/lab";

export async function addGooglePlugin(mirror: string): Promise<void> {
  const versionFolder = join(mirror, "registry.opentofu.org/hashicorp/google", GOOGLE_PLUGIN.version);
  mkdirSync(versionFolder, { recursive: true });
  symlinkSync(dirname(await obtainTool(GOOGLE_PLUGIN)), join(versionFolder, `${process.platform}_${ARCH}`));
}

/** Returns the credentials. Even for a plan, the plugin asks the metadata server and Google who it is: both get a 403 here. */
export async function serveGoogle(lab: Lab, api = new ComputeApiStandIn()): Promise<Record<string, string>> {
  const server = createHttpServer((request) => api.answer(request));
  server.on("connect", (_, socket) => socket.on("error", () => undefined).end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  lab.closed.addEventListener("abort", () => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const url = `http://${address}`;
  return {
    GOOGLE_OAUTH_ACCESS_TOKEN: "made-up",
    GOOGLE_COMPUTE_CUSTOM_ENDPOINT: `${url}/compute/v1/`,
    GCE_METADATA_HOST: address,
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    NO_PROXY: "127.0.0.1",
  };
}
