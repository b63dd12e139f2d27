/** The user can fix this by changing a flag or a file. The process prints it as it is and exits with status 2. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

/** A problem with a whole file, or with one of its lines. */
export class FileError extends UsageError {
  constructor(
    readonly file: string,
    readonly line: number | undefined,
    /** The message without the file and the line. */
    readonly detail: string,
  ) {
    super(`${line === undefined ? file : `${file}:${line}`}: ${detail}`);
  }
}
