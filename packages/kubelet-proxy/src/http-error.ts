/** An answer other than success. The tenant reads its message, so it names nothing of the host's. */
export class HttpError extends Error {
  override readonly name = "Refusal";

  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}
