// Takes from a host what would give its tenant a way into BCM's cluster: its certificates and its writable shares.
import { HostError } from "../ssh/host-error.ts";
import { ALLOCATION_FILE } from "../ssh/host-files.ts";
import { PATH } from "../ssh/scripts.ts";
import type { Session } from "../ssh/session.ts";

export const NOT_ISOLATED = "NotIsolated";

const DIRECTORY = "/etc/nodeyard-bcm";
const SCRIPT_FILE = `${DIRECTORY}/isolate`;
/** The servers of the shares that the host had before its allocation. What a tenant mounts from others is its own. */
const SERVERS = `${DIRECTORY}/servers`;
const UNIT = "nodeyard-isolate.service";

const CERTIFICATES = ["cmd/etc/cert", "openldap/etc/certs/ldap"]
  .flatMap((name) => [`/cm/local/apps/${name}.key`, `/cm/local/apps/${name}.pem`])
  .join(" ");
/** CMDaemon has the key in memory and restores mounts, slurmd keeps /cm/shared busy, and autofs mounts on demand. */
const SERVICES = "cmd slurmd autofs";

/** An awk program for fstab and the mount table. It sets `server` for a writable share that is no pod's volume, and else clears it. */
export const FIND_SHARE = String.raw`{ server = "" }
$1 !~ /^#/ && $4 !~ /(^|,)ro(,|$)/ && $2 !~ "^/(run|var/lib/(kubelet|rancher))/" &&
($1 ~ ":/|^//" || $3 ~ /^(nfs4?|cifs|smb3|lustre|gpfs|beegfs|ceph|panfs|wekafs|fuse[.](glusterfs|sshfs))$/) {
  server = $1; sub("^//", "", server); sub(":?/.*", "", server); server = "at " server
}`;

/** It prints what is left, and then fails. */
const SCRIPT = `${PATH}
cd / && exec 9>/run/nodeyard-isolate.lock && flock 9 || exit
find_shares='${FIND_SHARE}'
is_listed='BEGIN { while ((getline line <"${SERVERS}") > 0) listed[line] }'
list_shares() { awk "$is_listed $find_shares server in listed { print \\$2 }" "$@" | sort -ru; }
list_left() {
  for file in ${CERTIFICATES}; do [ ! -e $file ] || echo "left $file"; done
  for unit in ${SERVICES}; do ! systemctl is-active --quiet $unit 9>&- || echo "left the service $unit"; done
  list_shares /etc/fstab /proc/self/mounts | sed 's/^/left the share /'
}
if [ ! -e ${ALLOCATION_FILE} ]; then
  touch ${SERVERS} && awk "$find_shares server { print server }" /etc/fstab /proc/self/mounts >${SERVERS}.new &&
    sort -u -o ${SERVERS} ${SERVERS} ${SERVERS}.new || exit
fi
if [ -n "$(list_left)" ]; then
  systemctl mask --now ${SERVICES} 9>&-
  for file in ${CERTIFICATES}; do [ ! -e $file ] || shred -u $file || rm -f $file; done
  shares=$(list_shares /etc/fstab /proc/self/mounts)
  awk "$is_listed $find_shares !(server in listed)" /etc/fstab >/etc/fstab.nodeyard && chmod 644 /etc/fstab.nodeyard && mv /etc/fstab.nodeyard /etc/fstab
  for share in $shares; do
    path=$(printf %b "$(printf %s "$share" | sed 's/\\\\/\\\\0/g')")
    for type in automount mount; do systemctl stop "$(systemd-escape --path --suffix=$type "$path")" 9>&-; done
    umount "$path"
  done
  systemctl daemon-reload 9>&-
fi >/dev/null 2>&1
! list_left | grep .`;

/** At every boot BCM's node-installer puts the certificate and fstab back. No kubelet starts until they are gone again. */
const UNIT_TEXT = `[Unit]
Description=Remove the certificates and writable shares of BCM
After=remote-fs.target
Before=kubelet.service k3s-agent.service rke2-agent.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh ${SCRIPT_FILE}

[Install]
WantedBy=multi-user.target
RequiredBy=kubelet.service k3s-agent.service rke2-agent.service`;

/** Its input is the script. */
const INSTALL_AND_RUN = `${PATH}
umask 022
mkdir -p ${DIRECTORY} && cat >${SCRIPT_FILE}.$$ && mv ${SCRIPT_FILE}.$$ ${SCRIPT_FILE} || exit
if ! systemctl is-enabled --quiet ${UNIT} 2>/dev/null; then
  echo '${UNIT_TEXT}' >/etc/systemd/system/${UNIT} && systemctl enable ${UNIT} && sync || exit
fi
sh ${SCRIPT_FILE} && echo isolated`;

/** Throws unless the host shows afterwards that nothing is left. */
export async function isolate(session: Session): Promise<void> {
  const { status, output } = await session.run(INSTALL_AND_RUN, { input: SCRIPT, timeoutMs: 300_000 });
  if (status === 0 && /^isolated$/m.test(output)) return;
  const left = [...output.matchAll(/^left ([\w./ -]{1,80})$/gm)].map(([, name]) => name).slice(0, 5);
  throw new HostError(
    NOT_ISOLATED,
    `${left.join(", ") || "BCM's certificates and shares"} cannot be removed, and no tenant may have that. Run sh -x ${SCRIPT_FILE} there, and stop what uses it.`,
  );
}
