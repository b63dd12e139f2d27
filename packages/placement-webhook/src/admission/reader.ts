// Reads a review in time that is linear in its size, and in memory that has a bound.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { KeyedLock } from "@nodeyard/kube";
import { JsonPruner } from "./pruner.ts";
import { type AdmissionRequest, findObjectShapes, MalformedReviewError, parseReview, REVIEW_SHAPE } from "./review.ts";

const MIB = 2 ** 20;

/**
 * No pod that an API server accepts exceeds these. It takes 3 MiB, also of protobuf, in which an empty object is 2 bytes.
 * As JSON, with defaults and managed fields, 3 MiB of containers are some 120 MiB.
 */
const LIMITS = { bodyBytes: 256 * MIB, keptBytes: 16 * MIB, weight: 3_000_000, stringLength: 4 * MIB };
/** Reviews that keep more than this are handled one at a time, so that their memory never adds up. */
const LARGE_BYTES = MIB / 4;

export class OversizedReviewError extends Error {
  override readonly name = "OversizedReview";
}

export class ReviewReader {
  private readonly lock = new KeyedLock();
  private collectGarbage?: () => void;

  /** `use` must keep nothing of the request. */
  async read<T>(body: AsyncIterable<Buffer>, use: (request: AdmissionRequest) => Promise<T>): Promise<T> {
    const [chunks, pruner] = [body[Symbol.asyncIterator](), createPruner()];
    let bodyBytes = 0;
    /** Resolves with whether the body has ended. */
    const readUpTo = async (keptBytes: number): Promise<boolean> => {
      while (pruner.size <= keptBytes) {
        const chunk = await chunks.next();
        if (chunk.done) return true;
        pruner.write(chunk.value);
        bodyBytes += chunk.value.length;
        const { weight, longestString } = pruner;
        if (bodyBytes > LIMITS.bodyBytes || weight > LIMITS.weight || longestString > LIMITS.stringLength)
          throw new OversizedReviewError();
      }
      return false;
    };
    const finish = (): Promise<T> => use(parseReview(parseJson(pruner.text())));

    try {
      if (await readUpTo(LARGE_BYTES)) return await finish();
      return await this.lock.hold("large", async () => {
        // Left to itself, V8 would keep the last large review for as long as this one lives.
        (this.collectGarbage ??= exposeGarbageCollector())();
        if (!(await readUpTo(LIMITS.keptBytes))) throw new OversizedReviewError();
        return finish();
      });
    } catch (error) {
      // A client does not read the error response until it has sent the whole body.
      while (!(await chunks.next()).done);
      throw error;
    }
  }
}

/** An API server writes the kind and the operation before the objects. If another caller does not, all is kept. */
function createPruner(): JsonPruner {
  let shapes: ReturnType<typeof findObjectShapes> | undefined;
  const pruner: JsonPruner = new JsonPruner(REVIEW_SHAPE, (key, depth) => {
    if (depth !== 2 || (key !== "object" && key !== "oldObject")) return undefined;
    return (shapes ??= findObjectShapes(parseJson(`${pruner.text()}null}}`)))[key];
  });
  return pruner;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the body, which may hold a secret.
    throw new MalformedReviewError("the body is not JSON");
  }
}

function exposeGarbageCollector(): () => void {
  setFlagsFromString("--expose-gc");
  return runInNewContext("gc") as () => void;
}
