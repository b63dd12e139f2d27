/** A problem with a host, or with the connection to it. It quarantines the host. */
export class HostError extends Error {
  override readonly name = "HostTrouble";

  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}
