import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Lab } from "@nodeyard/lab";

/** Git's own HTTP server, on loopback, behind a password. Returns the repository's URL. */
export async function serveGit(
  lab: Lab,
  repository: string,
  isAllowed: (login: string, headers: IncomingMessage["headers"]) => Promise<boolean>,
): Promise<string> {
  const answer = async (request: IncomingMessage, response: ServerResponse) => {
    const login = Buffer.from(request.headers.authorization?.replace("Basic ", "") ?? "", "base64").toString();
    if (!(await isAllowed(login, request.headers)))
      return response.writeHead(401, { "WWW-Authenticate": "Basic" }).end();
    const [path, query = ""] = request.url!.split("?");
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: repository,
      GIT_HTTP_EXPORT_ALL: "1",
      REQUEST_METHOD: request.method,
      PATH_INFO: path,
      QUERY_STRING: query,
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    };
    const backEnd = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
    request.pipe(backEnd.stdin.on("error", () => undefined));
    const output = await buffer(backEnd.stdout);
    const end = output.indexOf("\r\n\r\n");
    const lines = output.subarray(0, end).toString().split("\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
    return response.writeHead(Number.parseInt(Status), headers).end(output.subarray(end + 4));
  };
  const server = createServer((request, response) => void answer(request, response).catch(() => response.destroy()));
  lab.closed.addEventListener("abort", () => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/.git`;
}
