// The parts that every join script has. It must run in any POSIX shell, and fit the 16 kB that clouds allow.
import { quoteShell } from "@nodeyard/types";
import type { MachineFile } from "./plan.ts";
import { REPORT_FUNCTIONS } from "./report.ts";

/** Commands that write a file, whatever it holds. */
export function writeFile({ path, content }: MachineFile): string {
  return `printf %s ${quoteShell(content)} | save ${quoteShell(path)}`;
}

export function runIf(condition: string, commands: string[]): string {
  return `if ${condition}; then\n${commands.join("\n")}\nfi`;
}

/** Commands that a later run skips once they have all succeeded. */
export function runOnce(step: string, commands: string[]): string {
  return runIf(`[ ! -e "$state.${step}" ]`, [...commands, `mark ${step}`]);
}

/**
 * A file is on the disk before it gets its name, and a step's work before its mark, in case the power fails.
 * `need PACKAGE [RPM [PROGRAM]]` succeeds once the program exists. It tries three times, or for five minutes while a lock is busy.
 */
export const SHELL_FUNCTIONS = `${REPORT_FUNCTIONS}
has() { command -v "$1" >/dev/null; }
save() { mkdir -p "\${1%/*}" && (umask 077 && cat >"$1.new") && sync "$1.new" && mv "$1.new" "$1"; }
mark() { sync && touch "$state.$1" && sync "$state.$1"; }
hook() { if has bash; then bash -ec "$1"; else sh -ec "$1"; fi </dev/null || die "UserCommandFailed: a command of yours failed with status $?: joinNode.$2"; }
package() (
  export DEBIAN_FRONTEND=noninteractive LC_ALL=C
  set +e; exec 2>&1 </dev/null
  if has apt-get; then dpkg --configure -a; apt-get -qq update; apt-get -qq install "$1"
  elif has dnf; then dnf -qy install "\${2:-$1}"
  elif has zypper; then zypper -qn install "\${2:-$1}"
  else echo no apt-get, dnf or zypper; fi
)
need() {
  try=0
  until has "\${3:-$1}"; do
    [ $try = 0 ] || case $try:$out in 60:*) false ;; *" lock"* | [12]:*) sleep 5 ;; *) false ;; esac || {
      case $out in *"failure resolving"* | *"not resolve"*) reason=DnsFailed ;; *"not valid yet"*) reason=ClockWrong ;; *) reason=PackageFailed ;; esac
      die "$reason: cannot install the package $1. Put it into the image. $(printf %s "$out" | tail -c 480)"
    }
    try=$((try + 1)) && out=$(package "$@") || true
  done
}`;

/** Lists the files that a join writes at paths of the user's choice, and those that it replaces. A reset reads it. */
const WRITTEN = "/var/lib/nodeyard/written";

/** A command that lets a reset undo the writing of a file. */
export function backUpFile(path: string): string {
  return `f=${quoteShell(path)}; grep -qsxF "$f" ${WRITTEN} || { [ ! -e "$f" ] || cp -a "$f" "$f.before-nodeyard"; echo "$f" >>${WRITTEN}; }`;
}

/** The same for a link. The caller moves what is in its place to `PATH.before-nodeyard`. */
export function recordWrite(word: string): string {
  return `grep -qsxF ${word} ${WRITTEN} || echo ${word} >>${WRITTEN}`;
}

export function buildUnitFile(name: string, service: string[]): MachineFile {
  const content = [
    ["[Unit]", "Wants=network-online.target", "After=network-online.target", "StartLimitIntervalSec=0"],
    ["[Service]", "Restart=always", "RestartSec=2", ...service],
    ["[Install]", "WantedBy=multi-user.target", ""],
  ];
  return { path: `/etc/systemd/system/${name}.service`, content: content.flat().join("\n") };
}

/** A container runtime's children must outlive it, and it manages their cgroups itself. */
export const RUNTIME_SERVICE = ["Type=notify", "Delegate=yes", "KillMode=process", "TasksMax=infinity"];

/** A condition: systemd has no such unit. */
export function testUnitMissing(name: string): string {
  return `! systemctl cat ${name} >/dev/null 2>&1`;
}
