// Removes a node's iptables rules, and leaves those of the host's own containers, such as Podman's.

/** The CNI library keeps a result for each container until its network is taken down. Only a pod's has a value for K8S_POD_UID. */
const RESULTS = "/var/lib/cni";

/**
 * An awk program for the pods' results and then the saved rules, twice. A CNI plugin's rule names its container's ID and
 * jumps to that container's chain. Only the firewall plugin's name an address instead. The shared chains stay.
 */
const FILTER = String.raw`FILENAME != rules {
  n = split($0, word, "\"")
  for (i = 1; i < n; i++) {
    if (word[i] == "containerId") ids[word[i + 2]]
    if (word[i] == "address") { sub(/\/.*/, "", word[i + 2]); addresses[word[i + 2]] }
  }
  next
}
FNR == 1 { pass++ }
{
  id = $0; sub(/.* id: \\?"/, "", id); sub(/\\?".*/, "", id)
  address = $4; sub(/\/.*/, "", address)
  chain = $1 == "-A" ? $2 : substr($1, 2)
}
pass == 1 { if (id in ids && $NF ~ /^CNI-(DN-)?[0-9a-f]+$/) chains[$NF]; next }
id in ids || chain in chains || $NF in chains || chain == "CNI-FORWARD" && address in addresses { next }
!/KUBE-|cali[-:]|FLANNEL|CILIUM/`;

/** `filter_rules FILE [RESULTS]` prints what stays of saved rules. `remove_rules` needs the node's files to be still there. */
export const FIREWALL_FUNCTIONS = `filter_rules() {
  grep -rhs '"K8S_POD_UID","[^"]' "\${2:-${RESULTS}}" | awk -v rules="$1" '${FILTER}' - "$1" "$1"
}
remove_rules() {
  for tables in iptables ip6tables; do $tables-save >"$1" && filter_rules "$1" >"$1.new" && $tables-restore <"$1.new"; done
  rm -f "$1" "$1.new"
}`;
