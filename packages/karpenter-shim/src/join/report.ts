// How the join script reports its steps and failures, in the lines that providers read from a machine's output.
import { JOIN_FAILURE_PREFIX, JOIN_STEP_PREFIX } from "@nodeyard/types";

export type JoinStep =
  "prepare" | "pre-install" | "install" | "pre-join" | "runtime" | "join" | "post-join" | "registry";

export function startStep(step: JoinStep): string {
  return `step ${step}`;
}

/** The status of `die`. By it the script knows that a subshell has already reported its failure. */
const REPORTED = 99;

/**
 * `fail "REASON: MESSAGE"` only reports, and `die` also stops the script. A message may quote a tool, so it is made one
 * bounded line, and its URLs lose their passwords and queries. A stuck serial port must not stop the join.
 */
export const REPORT_FUNCTIONS = String.raw`step=prepare console= watcher=
emit() {
  printf '%s\n' "$1" >&2
  [ -z "$console" ] || printf '%s\n' "$1" | timeout 2 tee -a "$console" >/dev/null 2>&1 || console=
}
say() { emit "nodeyard: $*"; }
stop_watch() { [ -z "$watcher" ] || { kill -9 $watcher && wait $watcher; } 2>/dev/null || true; watcher=; }
step() { stop_watch; step=$1; emit "${JOIN_STEP_PREFIX}$1"; }
fail() { emit "${JOIN_FAILURE_PREFIX}$step: $(printf %s "$1" | tr -s '\r\n\t' ' ' | sed 's,://[^/ ]*@,://,g; s,\(://[^ ?]*\)?[^ "]*,\1,g' | cut -c 1-600)"; }
die() { fail "$1"; exit ${REPORTED}; }`;

/**
 * Makes the script name a cause when any other command fails. `diagnose` is in checks.ts. It then waits for the downloads
 * in the background, so that none is left to write into the next run's directory.
 */
export const EXIT_TRAP = `finish() {
  status=$?
  set +e; stop_watch; cause= skew=
  case $status in 0) return ;; ${REPORTED}) wait; exit 1 ;; esac
  [ $step != join ] || diagnose >/dev/null 2>&1
  fail "\${cause:-CommandFailed: a command failed with status $status. Its output is above this line.\${skew:+ Also, $skew.}}"
  wait; exit $status
}
trap finish EXIT`;

/**
 * cloud-init pipes a script's output through tee, and systemd copies that to /dev/console, which is only the last of the
 * kernel's consoles. So the serial port gets a copy of its own if it is not the last, or if the output goes to a file.
 */
export const FIND_CONSOLE = `for name in $(cat /sys/class/tty/console/active 2>/dev/null); do
  case $name in ttyS* | ttyAMA* | hvc*) [ ! -c /dev/$name ] || console=/dev/$name ;; esac
done
[ "$console" != "/dev/\${name-}" ] || [ -f /dev/stderr ] || console=`;
