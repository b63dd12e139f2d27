/** Why a pool cannot launch machines. The tenant reads it, so it names nothing on the host. */
export interface NotReadyReason {
  reason: string;
  message: string;
}
