// What runs on a host, in any POSIX shell. A command may start long after its connection was lost and the host was
// allocated again, so those that change the host name their claim, and the host refuses them for any other.
import { BOOT_OUTPUT_LENGTH } from "@nodeyard/provider";
import { FIREWALL_FUNCTIONS } from "./firewall.ts";
import { ALLOCATION_FILE, JOIN_FILES, JOIN_FUNCTIONS, NODE_FILES, RESET_FUNCTIONS } from "./host-files.ts";

/** Files here need not survive a reboot, because no command does. */
const RUN = "/run/nodeyard-metal";
/** One script at a time, also after a connection was lost. */
const LOCK = `${RUN}/lock`;
const JOIN_FILE = `${RUN}/$claim.sh`;
/** A reset leaves it, so that a join of the same claim that arrives later does nothing. */
const ENDED = `${RUN}/$claim.ended`;
const IS_OTHER_CLAIM = `{ [ -s ${ALLOCATION_FILE} ] && ! grep -qxF "$claim" ${ALLOCATION_FILE}; }`;
/** It is kept only after a failure, and then survives the reset. */
export const JOIN_LOG = "/var/log/nodeyard-join.log";

/** Where the log of a join that has succeeded stays until the reset, in case its node never becomes Ready. */
const FINISHED_LOG = `${RUN}/$claim.log`;

/** What JOIN prints if its script could not finish because the host is shutting down. */
export const SHUTTING_DOWN = "shutting down";
const EXIT_IF_SHUTTING_DOWN = `[ "$(systemctl is-system-running 9>&-)" != stopping ] || { echo ${SHUTTING_DOWN}; exit 1; }`;

export const PATH = "export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH";

/** Prints lines of `name value`. It changes nothing. */
export const INSPECT = `${PATH}
echo "user $(id -u)"
echo "architecture $(uname -m)"
echo "cpu $(getconf _NPROCESSORS_ONLN)"
echo "memory $(awk '/^MemTotal:/ { print $2 }' /proc/meminfo)"
for device in /sys/bus/pci/devices/*; do
  case $(cat "$device/class" 2>/dev/null) in 0x030[02]* | 0x0380* | 0x1200*) echo "gpu $(cat "$device/vendor")" ;; esac
done
[ ! -e ${ALLOCATION_FILE} ] || echo "claim $(head -c 64 ${ALLOCATION_FILE})"
for path in ${JOIN_FILES.join(" ")}; do [ ! -e "$path" ] || echo "file $path"; done
for path in ${NODE_FILES.join(" ")} ${ALLOCATION_FILE}; do [ ! -e "$path" ] || echo "leftover $path"; done
! grep -qsx kubelet /proc/[0-9]*/comm || echo "leftover a running kubelet"
! grep -qs '/var/lib/kubelet/pods/\\|/io.containerd.runtime.v2.task/k8s.io/' /proc/self/mounts || echo "leftover the mounts of pods"
echo end`;

/**
 * Its input is the claim's UID and the join script's size on one line, and then that script. A join that has lost its
 * connection keeps running, so each keeps its own copy until it has the lock.
 */
export const JOIN = `${PATH}
${JOIN_FUNCTIONS}
umask 077
mkdir -p ${RUN} && read -r claim size || exit
trap 'rm -f ${JOIN_FILE}.$$' EXIT
cat >${JOIN_FILE}.$$ && [ $(wc -c <${JOIN_FILE}.$$) = "$size" ] || exit
exec 9>${LOCK} && flock 9 || exit
if [ -e ${ENDED} ] || ${IS_OTHER_CLAIM}; then exit 1; fi
${EXIT_IF_SHUTTING_DOWN}
before_join >${JOIN_LOG} 2>&1 && mv ${JOIN_FILE}.$$ ${JOIN_FILE} || exit
sh ${JOIN_FILE} >${JOIN_LOG} 2>&1 </dev/null 9>&-
status=$?
rm -f ${JOIN_FILE}
after_join
if [ $status = 0 ]; then mv -f ${JOIN_LOG} ${FINISHED_LOG} || rm -f ${JOIN_LOG}; else ${EXIT_IF_SHUTTING_DOWN}; fi
exit $status`;

/** Its input is the claim's UID. A character has up to four bytes. */
export const READ_JOIN_LOG = `${PATH}
exec 2>/dev/null
read -r claim && grep -qxF "$claim" ${ALLOCATION_FILE} || exit
tail -c ${4 * BOOT_OUTPUT_LENGTH} ${JOIN_LOG} || tail -c ${4 * BOOT_OUTPUT_LENGTH} ${FINISHED_LOG}`;

const NODE_LINKS = [
  "cni0 flannel.1 flannel.4096 flannel-v6.1 flannel-wg flannel-wg-v6 kube-ipvs0 nodelocaldns",
  "cilium_host cilium_vxlan cilium_wg0 vxlan.calico vxlan-v6.calico",
].join(" ");

/**
 * Undoes a join of any method. Its input is the claim's UID on one line, and then those of JOIN_FILES that the host
 * did not have. It continues after errors, because the inspection that follows decides. Nothing is removed while a
 * volume is still mounted, which would empty the volume. The runtime is restarted, because it has the tenant's
 * passwords in memory. The agents' killall scripts are not used, because they remove Podman's iptables rules too.
 * It prints nothing, because a command that writes to a lost connection is killed halfway.
 */
export const RESET = `${PATH}
${RESET_FUNCTIONS}
${FIREWALL_FUNCTIONS}
read -r claim && absent=$(cat) || exit
exec >/dev/null 2>&1
mkdir -p -m 700 ${RUN} && touch ${ENDED}
for process in /proc/[0-9]*; do
  [ "$(tr '\\0' ' ' <"$process/cmdline" 2>/dev/null)" != "sh ${JOIN_FILE} " ] || kill -9 $(cat "$process"/task/*/children) "\${process#/proc/}"
done
exec 9>${LOCK} && flock -w 60 9 || exit
rm -f ${JOIN_FILE} ${JOIN_FILE}.* ${FINISHED_LOG}
if ${IS_OTHER_CLAIM}; then exit 1; fi
for unit in kubelet k3s-agent rke2-agent; do systemctl disable --now $unit 9>&-; done
before_reset $absent || exit
if [ -e /etc/kubernetes/kubelet.conf ] || [ -e /etc/kubernetes/bootstrap-kubelet.conf ]; then timeout 120 kubeadm reset --force 9>&-; fi
for file in $(grep -ls kubepods /proc/[0-9]*/cgroup; grep -ls '^containerd-shim' /proc/[0-9]*/comm); do
  process=\${file%/*}
  [ "$file" = "$process/comm" ] && ! grep -qas 'k8s[.]io' "$process/cmdline" || kill -9 "\${process#/proc/}"
done
mounted() { awk '$2 ~ "^(/var/lib/kubelet/|/var/lib/rancher/(k3s|rke2)/.*/|/run/k3s/|/run/netns/cni-)|/k8s[.]io/|/io.containerd.grpc.v1.cri/" { print $2 }' /proc/self/mounts | sort -r; }
mounted | while read -r path; do umount "$path" || umount -l "$path"; done
[ -z "$(mounted)" ] || exit
for link in ${NODE_LINKS}; do ip link delete $link; done
remove_rules ${RUN}/rules
restore_files
systemctl daemon-reload 9>&-
for unit in containerd crio; do systemctl try-restart $unit 9>&-; done
exit 0`;
