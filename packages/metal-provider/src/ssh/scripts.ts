// What runs on a host, in any POSIX shell. A command may start long after its connection was lost and the host was
// lent again, so those that change the host name their claim, and the host refuses them for any other.

/** It names the claim that the host is lent to. A host that has lost it has been wiped. */
const MARK = "/var/lib/nodeyard/loan";
/** Not /run/nodeyard, which a join removes. What is here need not outlast a reboot, because no command does. */
const RUN = "/run/nodeyard-metal";
/** One script at a time, also after a connection was lost. */
const LOCK = `${RUN}/lock`;
const JOIN_FILE = `${RUN}/$claim.sh`;
/** A reset leaves it, so that a join of the same claim that arrives later does nothing. */
const ENDED = `${RUN}/$claim.ended`;
const IS_ANOTHERS = `{ [ -s ${MARK} ] && ! grep -qxF "$claim" ${MARK}; }`;
/** It is kept only after a failure, and then outlasts the reset. */
export const JOIN_LOG = "/var/log/nodeyard-join.log";

/** A join may write these, with a tenant's registry and proxy passwords. A reset removes those that the host did not have. */
export const JOIN_FILES = [
  "/etc/containerd/config.toml",
  "/etc/containerd/certs.d",
  ...["containerd", "k3s-agent", "rke2-agent"].map((unit) => `/etc/systemd/system/${unit}.service.d/proxy.conf`),
];

const NODE_FILES = `/etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf /var/lib/kubelet/pki /var/lib/kubelet/config.yaml /var/lib/rancher/k3s/agent /var/lib/rancher/rke2/agent ${MARK}`;
const PATH = "export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH";

/** Prints lines of `name value`. It changes nothing. */
export const INSPECT = `${PATH}
echo "user $(id -u)"
echo "architecture $(uname -m)"
echo "cpu $(getconf _NPROCESSORS_ONLN)"
echo "memory $(awk '/^MemTotal:/ { print $2 }' /proc/meminfo)"
for device in /sys/bus/pci/devices/*; do
  case $(cat "$device/class" 2>/dev/null) in 0x030[02]* | 0x0380* | 0x1200*) echo "gpu $(cat "$device/vendor")" ;; esac
done
[ ! -e ${MARK} ] || echo "loan $(head -c 64 ${MARK})"
for path in ${JOIN_FILES.join(" ")}; do [ ! -e "$path" ] || echo "file $path"; done
for path in ${NODE_FILES}; do [ ! -e "$path" ] || echo "remnant $path"; done
! grep -qsx kubelet /proc/[0-9]*/comm || echo "remnant a running kubelet"
! grep -qs '/var/lib/kubelet/pods/\\|/io.containerd.runtime.v2.task/k8s.io/' /proc/self/mounts || echo "remnant the mounts of pods"
echo end`;

/**
 * Its input is the claim's UID and the join script's size on one line, and then that script. A join that has lost its
 * connection goes on, so each keeps its own copy until it has the lock.
 */
export const JOIN = `${PATH}
umask 077
mkdir -p ${RUN} && read -r claim size || exit
trap 'rm -f ${JOIN_FILE}.$$' EXIT
cat >${JOIN_FILE}.$$ && [ $(wc -c <${JOIN_FILE}.$$) = "$size" ] || exit
exec 9>${LOCK} && flock 9 || exit
if [ -e ${ENDED} ] || ${IS_ANOTHERS}; then exit 1; fi
mkdir -p /var/lib/nodeyard && echo "$claim" >${MARK} && mv ${JOIN_FILE}.$$ ${JOIN_FILE} || exit
sh ${JOIN_FILE} >${JOIN_LOG} 2>&1 </dev/null 9>&-
status=$?
rm -f ${JOIN_FILE}
[ $status != 0 ] || rm -f ${JOIN_LOG}
exit $status`;

/**
 * Undoes a join of any method. Its input is the claim's UID on one line, and then the files of JOIN_FILES to remove. It
 * goes on after errors, because the inspection that follows is the judge. Nothing is removed while a volume is still
 * mounted, which would empty the volume.
 */
export const RESET = `${PATH}
read -r claim && doomed=$(cat) || exit
mkdir -p -m 700 ${RUN} && touch ${ENDED}
for process in /proc/[0-9]*; do
  [ "$(tr '\\0' ' ' <"$process/cmdline" 2>/dev/null)" != "sh ${JOIN_FILE} " ] || kill -9 $(cat "$process"/task/*/children) "\${process#/proc/}"
done
exec 9>${LOCK} && flock -w 60 9 || exit
rm -f ${JOIN_FILE} ${JOIN_FILE}.*
if ${IS_ANOTHERS}; then exit 1; fi
for unit in kubelet k3s-agent rke2-agent; do systemctl disable --now $unit 9>&-; done
for script in k3s-killall.sh rke2-killall.sh; do ! command -v $script || $script 9>&-; done
if [ -e /etc/kubernetes/kubelet.conf ] || [ -e /etc/kubernetes/bootstrap-kubelet.conf ]; then timeout 120 kubeadm reset --force 9>&-; fi
for file in $(grep -ls kubepods /proc/[0-9]*/cgroup; grep -ls '^containerd-shim' /proc/[0-9]*/comm); do
  process=\${file%/*}
  [ "$file" = "$process/comm" ] && ! grep -qas 'k8s[.]io' "$process/cmdline" || kill -9 "\${process#/proc/}"
done
mounted() { awk '$2 ~ "^(/var/lib/kubelet/|/var/lib/rancher/(k3s|rke2)/.*/|/run/k3s/|/run/netns/cni-)|/k8s[.]io/|/io.containerd.grpc.v1.cri/" { print $2 }' /proc/self/mounts | sort -r; }
mounted | while read -r path; do umount "$path" || umount -l "$path"; done
[ -z "$(mounted)" ] || exit
for directory in /etc/kubernetes /var/lib/kubelet /var/log/pods /var/log/containers /etc/cni/net.d /var/lib/cni /var/lib/nodeyard /run/nodeyard; do
  [ ! -d $directory ] || find $directory -xdev -mindepth 1 -delete
done
rm -rf --one-file-system /etc/rancher/k3s /etc/rancher/rke2 /etc/rancher/node /var/lib/rancher/k3s/agent /var/lib/rancher/rke2/agent $doomed
for link in cni0 flannel.1 kube-ipvs0 cilium_host cilium_vxlan vxlan.calico; do ip link delete $link; done
for tables in iptables ip6tables; do $tables-save | grep -v 'KUBE-\\|CNI-\\|cali[-:]\\|FLANNEL\\|CILIUM' | $tables-restore; done
systemctl daemon-reload 9>&-
exit 0`;
