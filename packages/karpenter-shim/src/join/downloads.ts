// The programs that an image lacks. They are all downloaded at once, and then checked and installed one by one.
import { quoteShell } from "@nodeyard/types";
import type { JoinOptions } from "./plan.ts";
import { runIf } from "./shell.ts";

/** All but the name are shell text. No two URLs of a join may end in the same file name. */
export interface Download {
  /** Part of a shell variable's name. */
  name: string;
  isMissing: string;
  url: string;
  checksumUrl: string;
  /** Commands that install the checked `$file`. */
  install: string[];
}

/**
 * A command that looks for the program in the background, and downloads it if it is missing. That job reports nothing,
 * because one download's step line would withdraw another's failure. It succeeds only if the image has the program.
 */
export function startDownload({ name, isMissing, url, checksumUrl }: Download): string {
  return `if ${isMissing}; then prefetch ${url} ${checksumUrl}; false; fi </dev/null >/dev/null 2>&1 & job_${name}=$!`;
}

/** Commands that wait for `startDownload`. They download what it did not get, with reports and retries. */
export function finishDownload({ name, isMissing, url, checksumUrl, install }: Download): string {
  return runIf(`! wait $job_${name} && ${isMissing}`, [`fetch ${url} ${checksumUrl}`, ...install]);
}

/** What the download functions need to know. A mirror's URL may hold a password. */
export function defineDownloadSettings({ mirror, checksums }: JoinOptions["settings"]["join"]["install"]): string {
  const pins = Object.entries(checksums).map(([url, sum]) => `${quoteShell(url)}) echo ${sum} ;; `);
  return `mirror=${quoteShell(mirror?.replace(/\/+$/, "") ?? "")}\nfind_sum() { case $1 in ${pins.join("")}*) ;; esac; }`;
}

/**
 * `fetch URL CHECKSUM_URL` leaves a checked file in the working directory. `place` installs one atomically.
 * `prefetch` takes the same URLs, and tries each once. The retries take minutes, so the first failure is reported before them. `explain_error` is in checks.ts.
 */
export const DOWNLOAD_FUNCTIONS = `find_source() { from=$1 what=$1; [ -z "$mirror" ] || from=$mirror/\${1#https://} what="the mirror's copy of $1"; }
prefetch() {
  [ -z "$(find_sum "$1")" ] || set -- "$1"
  for url; do
    find_source "$url"; file=\${url##*/}
    curl -fsSL --connect-timeout 5 --speed-time 20 "$from" -o "$file.part" && mv "$file.part" "$file.whole" &
  done
  wait
}
try_download() {
  curl -fsSL --retry $2 --retry-connrefused --connect-timeout 20 --speed-time 60 "$from" -o "$1" 2>errors && return
  code=$?; read_error
  explain_error "the server of $what" 2>/dev/null || cause="DownloadFailed: cannot download $what. Check the machine's way out, join.proxy and join.install.mirror ($error)."
  false
}
download() {
  if [ -e "\${1##*/}.whole" ]; then mv "\${1##*/}.whole" "$2"; return; fi
  need curl; find_source "$1"
  try_download "$2" 0 || { fail "$cause"; try_download "$2" 5 || die "$cause"; step $step; }
}
fetch() {
  file=\${1##*/} sum=$(find_sum "$1")
  if [ -z "$sum" ]; then
    download "$2" sums
    sum=$(awk -v file="$file" '{ name = $2; sub(/.*[*\\/]/, "", name) } length($1) == 64 && (NF == 1 || name == file) { print $1; exit }' sums)
  fi
  download "$1" "$file"
  [ "$(sha256sum <"$file")" = "$sum  -" ] || die "ChecksumMismatch: $1 does not match its checksum. Check join.install.mirror and checksums."
}
place() { mkdir -p "\${2%/*}" && install -m 755 "$1" "$2.new" && sync "$2.new" && mv "$2.new" "$2"; }`;

/** A condition: the program is missing, or not of that minor version. An image may have any patch version. */
export function testVersionMissing(versionCommand: string, minor: string): string {
  return `! ${versionCommand} 2>/dev/null | grep -qF ${minor}.`;
}

/** It overwrites an image's own program, because the image's unit may name that path. */
export function installProgram(file: string, name: string): string {
  return `place ${file} "$(command -v ${name} || echo /usr/local/bin/${name})"`;
}
