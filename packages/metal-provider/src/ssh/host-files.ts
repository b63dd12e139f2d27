// Shell functions that tell a host's own files from those of its node, so that a reset removes only the second.

export const STATE_DIRECTORY = "/var/lib/nodeyard";
/** It names the claim that the host is allocated to. A host that has lost it has been wiped. */
export const ALLOCATION_FILE = `${STATE_DIRECTORY}/loan`;
/** A copy of the host's own files, from before the join. */
const BACKUP = `${STATE_DIRECTORY}/own`;
/** Lists the settings that the join has written or removed. */
const CHANGED = `${STATE_DIRECTORY}/changed`;

/** The join lists here the files and directories that it replaces, with a copy beside each, and those that it writes in unusual places. */
const WRITTEN = `${STATE_DIRECTORY}/written`;

const CONTAINERD_CONFIG = "/etc/containerd/config.toml";
const PROXY_FILES = ["containerd", "k3s-agent", "rke2-agent"].map(
  (unit) => `/etc/systemd/system/${unit}.service.d/proxy.conf`,
);

/** A join may write these, with a tenant's passwords. The record says which the host had, in case its copy is lost. */
export const JOIN_FILES = [CONTAINERD_CONFIG, "/etc/containerd/certs.d", ...PROXY_FILES];

/** A host that has one of these is, or was, a node. */
export const NODE_FILES = [
  "/etc/kubernetes/kubelet.conf",
  "/etc/kubernetes/bootstrap-kubelet.conf",
  "/var/lib/kubelet/pki",
  "/var/lib/kubelet/config.yaml",
  "/var/lib/rancher/k3s/agent",
  "/var/lib/rancher/rke2/agent",
];

/** The functions work in `/` and in the copy alike. A final slash follows a link to a directory. */
const toRelative = (paths: string[]): string => paths.map((path) => path.slice(1)).join(" ");

/** Only the join writes here for the node, so what changes later is the operator's. */
const SETTINGS = toRelative([
  CONTAINERD_CONFIG,
  ...PROXY_FILES,
  "/etc/containerd/certs.d/",
  "/etc/rancher/k3s/",
  "/etc/rancher/rke2/",
]);
/** The node writes here for as long as it runs, and kubeadm's reset empties some of them. */
const SHARED = toRelative([
  "/etc/kubernetes/",
  "/etc/rancher/node/",
  "/etc/cni/net.d/",
  "/var/lib/kubelet/",
  "/var/lib/cni/",
]);
/** Never the host's own, whatever their dates. Pods' volumes are among them. */
const NODE_ONLY = [...NODE_FILES, "/var/lib/kubelet/pods", "/var/lib/kubelet/plugins"];
const IS_NODE_ONLY = NODE_ONLY.map((path) => `-path ${toRelative([path])}`).join(" -o ");

/** `copy_files PATHS [TEST...]` adds the files that pass those tests of find's to a new copy. */
const COPY = `copy_files() (
  cd / && paths=$1 && shift
  for path in $paths; do
    [ ! -e $path ] || find $path -xdev \\( ${IS_NODE_ONLY} \\) -prune -o \\( -type f -o -type l -o -type d -empty \\) "$@" -exec cp -a --parents -t ${BACKUP}.new {} + || exit
  done
)
begin_copy() { rm -rf ${BACKUP} ${BACKUP}.new ${CHANGED} && mkdir -p ${STATE_DIRECTORY} && mkdir -m 700 ${BACKUP}.new; }
finish_copy() { sync && mv ${BACKUP}.new ${BACKUP}; }
list_changes() {
  for root in / ${BACKUP}; do (cd $root && find ${SETTINGS} -type f -o -type l 2>/dev/null); done | sort -u | while IFS= read -r file; do
    [ "$(cksum 2>/dev/null <"/$file")" = "$(cksum 2>/dev/null <"${BACKUP}/$file")" ] || printf '%s\\n' "$file"
  done >${CHANGED}.new && sync && mv ${CHANGED}.new ${CHANGED}
}`;

/** `before_join` and `after_join` go around each run of a join script. The first marks the host as allocated to `$claim`. */
export const JOIN_FUNCTIONS = `${COPY}
before_join() {
  rm -f ${CHANGED}
  [ -s ${ALLOCATION_FILE} ] || { begin_copy && copy_files '${SETTINGS} ${SHARED}' && finish_copy && echo "$claim" >${ALLOCATION_FILE} && sync; }
}
after_join() { [ ! -d ${BACKUP} ] || list_changes; }`;

/**
 * For a host with no copy: it was allocated by release 0.1, or its tenant has removed the copy. Its own files are those from
 * before the join's first trace, and the settings from after the join's end. containerd's config has been put back by then.
 */
const COPY_BY_DATE = `copy_by_date() {
  traces="${ALLOCATION_FILE} ${NODE_FILES.join(" ")} $(grep -ls provider-id=nodeyard:// /etc/rancher/*/config.yaml)"
  [ ! -e /etc/kubernetes/kubelet.conf ] || traces="$traces /etc/kubernetes/pki/ca.crt"
  start=$(LC_ALL=C stat --printf '%.9W\\n%.9Y\\n' $traces 2>/dev/null | grep '^[1-9]' | sort -n | head -n 1)
  begin_copy || return
  [ -z "$start" ] || { touch -d "@$start" ${STATE_DIRECTORY}/start && touch -r ${STATE_DIRECTORY}/start -d '-0.001 seconds' ${STATE_DIRECTORY}/start; } || return
  copy_files '${SETTINGS} ${SHARED}' \${start:+! -newer ${STATE_DIRECTORY}/start} && copy_files ${toRelative([CONTAINERD_CONFIG])} || return
  for end in ${STATE_DIRECTORY}/*.done; do [ ! -e "$end" ] || copy_files '${SETTINGS}' -newer "$end" || return; done
  for path; do rm -rf "${BACKUP}.new$path"; done
  finish_copy
}`;

/**
 * `before_reset FILE...` takes those of JOIN_FILES that the host did not have. `restore_files` removes the node's files
 * and puts back the host's. The allocation file is removed last, and until then both can be run again.
 */
export const RESET_FUNCTIONS = `${COPY}
${COPY_BY_DATE}
undo_writes() {
  for file in ${CONTAINERD_CONFIG} $(cat ${WRITTEN} 2>/dev/null); do
    rm -f "$file.new"
    if [ -d "$file.before-nodeyard" ]; then rm -f "$file" && mv -T "$file.before-nodeyard" "$file" || return
    elif [ -e "$file.before-nodeyard" ]; then cp -a "$file.before-nodeyard" "$file.new" && mv "$file.new" "$file" || return
    elif grep -qsxF "$file" ${WRITTEN}; then rm -f "$file"; fi
  done
  copies=$(sed 's/$/.before-nodeyard/' ${WRITTEN} 2>/dev/null)
  sync && rm -f ${WRITTEN} && rm -f ${CONTAINERD_CONFIG}.before-nodeyard $copies
}
before_reset() {
  undo_writes || return
  { [ -s ${ALLOCATION_FILE} ] && [ -d ${BACKUP} ]; } || copy_by_date "$@" || return
  [ -e ${CHANGED} ] || list_changes
}
restore_files() (
  cd / || exit
  rm -rf --one-file-system ${NODE_ONLY.join(" ")} /var/log/pods/* /var/log/containers/* /run/nodeyard
  find ${SHARED} -xdev -mindepth 1 -depth ! -exec test -e '${BACKUP}/{}' -o -L '${BACKUP}/{}' \\; -delete
  while IFS= read -r file; do rm -f "./$file"; done <${CHANGED}
  find ${SETTINGS} -xdev -depth -type d -empty ! -exec test -d '${BACKUP}/{}' \\; -delete
  cd ${BACKUP} || exit
  { find ${SHARED}; cat ${CHANGED}; } | while IFS= read -r file; do
    file=\${file%/}
    if [ -e "/$file" ] || [ -L "/$file" ] || { [ ! -e "$file" ] && [ ! -L "$file" ]; }; then continue; fi
    mkdir -p "/\${file%/*}" && cp -aT "$file" "/$file.nodeyard" && mv "/$file.nodeyard" "/$file" || exit
  done || exit
  sync && rm -f ${ALLOCATION_FILE} && find ${STATE_DIRECTORY} -xdev -mindepth 1 -delete
)`;
