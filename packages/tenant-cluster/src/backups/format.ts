// A backup is one gzip stream: a line of JSON with the keys, and then etcd's snapshot, which ends with its own SHA-256.
import { createHash } from "node:crypto";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import * as z from "zod";
import { keysSchema } from "../pki/keys.ts";
import { type ClusterRecord, clusterSchema } from "../sidecar/record.ts";

const FORMAT = "nodeyard.dev/backup/v1";
const MAX_HEADER_BYTES = 65_536;
const HASH_BYTES = 32;
const NEWLINE = 10;

export const headerSchema = z.object({
  format: z.literal(FORMAT),
  time: z.iso.datetime(),
  cluster: clusterSchema,
  keys: keysSchema,
});

export type BackupHeader = z.infer<typeof headerSchema>;

const NOT_A_BACKUP = "The file is not a backup that this version of nodeyard reads. Use one from nodeyard backup.";

export function writeBackup(
  { keys, cluster }: Pick<ClusterRecord, "keys" | "cluster">,
  snapshot: AsyncIterable<Buffer>,
  target: NodeJS.WritableStream,
): Promise<void> {
  const header: BackupHeader = { format: FORMAT, time: new Date().toISOString(), cluster, keys };
  async function* generate(): AsyncGenerator<Buffer> {
    yield Buffer.from(`${JSON.stringify(header)}\n`);
    yield* verifySnapshot(snapshot);
  }
  // The fastest level, because an upgrade waits for it.
  return pipeline(generate, createGzip({ level: 1 }), target);
}

/** Gives `use` the header and the snapshot's bytes. Reading those to their end checks them. */
export async function readBackup<T>(
  source: NodeJS.ReadableStream | AsyncIterable<Buffer>,
  use: (header: BackupHeader, snapshot: AsyncIterable<Buffer>) => Promise<T> | T,
): Promise<T> {
  const gunzip = createGunzip();
  // Its error reaches the reader, through the stream.
  pipeline(source, gunzip).catch(() => undefined);
  const chunks = gunzip[Symbol.asyncIterator]() as AsyncIterableIterator<Buffer>;
  try {
    let start = Buffer.alloc(0);
    while (!start.includes(NEWLINE)) {
      const next = await chunks.next();
      if (next.done || start.length > MAX_HEADER_BYTES) throw new Error(NOT_A_BACKUP);
      start = Buffer.concat([start, next.value]);
    }
    const end = start.indexOf(NEWLINE);
    const readRest = async function* (): AsyncGenerator<Buffer> {
      yield start.subarray(end + 1);
      yield* chunks;
    };
    return await use(parseHeader(start.subarray(0, end).toString()), verifySnapshot(readRest()));
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith("Z_")) throw error;
    throw new Error("The file is cut short or damaged, or is not a backup. Use another copy of it.");
  } finally {
    gunzip.destroy();
  }
}

/** A parser's own message may quote the text, which holds keys. */
function parseHeader(text: string): BackupHeader {
  try {
    return headerSchema.parse(JSON.parse(text));
  } catch {
    throw new Error(NOT_A_BACKUP);
  }
}

async function* verifySnapshot(snapshot: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const hash = createHash("sha256");
  let tail = Buffer.alloc(0);
  for await (const chunk of snapshot) {
    const pending = Buffer.concat([tail, chunk]);
    hash.update(pending.subarray(0, -HASH_BYTES));
    tail = pending.subarray(-HASH_BYTES);
    yield chunk;
  }
  if (!hash.digest().equals(tail)) throw new Error("etcd's snapshot does not match its checksum.");
}
