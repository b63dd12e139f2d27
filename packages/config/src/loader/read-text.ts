import { closeSync, openSync, readSync } from "node:fs";
import { UsageError } from "../usage-error.ts";

/** The most that a ConfigMap can hold. */
const MAX_BYTES = 1024 * 1024;

/** Reads a file, or standard input for `-`, in UTF-8 or UTF-16 and with any line endings. */
export function readText(file: string): string {
  let bytes: Buffer;
  try {
    bytes = readStart(file, MAX_BYTES + 1);
  } catch (error) {
    throw new UsageError(`${file}: cannot be read (${(error as NodeJS.ErrnoException).code}). Check the path.`);
  }
  if (bytes.length > MAX_BYTES) throw new UsageError(`${file}: is larger than 1 MiB. Check that it is the right file.`);
  // Windows PowerShell redirects output as UTF-16. The decoder drops any byte-order mark.
  const mark = bytes.subarray(0, 2).toString("hex");
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, "\n");
}

/** Reads at most `size` bytes, because a file may be huge and a pipe may have no end. */
function readStart(file: string, size: number): Buffer {
  const descriptor = file === "-" ? 0 : openSync(file, "r");
  const bytes = Buffer.alloc(size);
  let [length, count] = [0, 0];
  try {
    do {
      count = readSync(descriptor, bytes, length, size - length, null);
      length += count;
    } while (count > 0 && length < size);
  } finally {
    if (file !== "-") closeSync(descriptor);
  }
  return bytes.subarray(0, length);
}
