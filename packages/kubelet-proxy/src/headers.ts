// Reads a caller's request headers.
import { HttpError } from "./http-error.ts";

/** The name or IP address in a Host header, without port, brackets or trailing dot. */
export function parseHostHeader(host = ""): string {
  return host
    .toLowerCase()
    .replace(/:\d+$/, "")
    .replace(/^\[|]$|\.$/g, "");
}

/** Throws a 406 unless the Accept header is absent or allows the media type. */
export function checkAccept(accept: string | undefined, type: string): void {
  if (accept && !isAccepted(accept, type, type.replace(/\/.*/, "/*"), "*/*")) {
    throw new HttpError(406, `This path is served as ${type}. Add that to the Accept header.`);
  }
}

export function isGzipAccepted(acceptEncoding = ""): boolean {
  return isAccepted(acceptEncoding, "gzip");
}

function isAccepted(header: string, ...wanted: string[]): boolean {
  const choices = header
    .toLowerCase()
    .split(",")
    .map((choice) => choice.split(";").map((part) => part.trim()));
  return choices.some(
    ([name = "", ...parameters]) => wanted.includes(name) && !parameters.some((p) => /^q=0(\.0*)?$/.test(p)),
  );
}
