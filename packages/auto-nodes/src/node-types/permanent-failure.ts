/** A failure that a retry will not fix. Any other error is retried. */
export class PermanentFailure extends Error {
  override readonly name = "PermanentFailure";

  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}
