/** Aborts at Ctrl-C, or when the process is told to end, so that the caller can clean up. The same signal again kills it. */
export function catchInterrupt(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => interrupt.abort());
  return interrupt.signal;
}
