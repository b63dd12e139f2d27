/** The user can mend this by changing a flag or a file. The process prints it as it is and exits with status 2. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}
