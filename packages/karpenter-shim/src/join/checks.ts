// Looks for the usual causes of a failed join. A check only reports: kubeadm or the agent decides whether the join works.
import { quoteShell } from "@nodeyard/types";
import type { JoinOptions } from "./plan.ts";
import { startStep } from "./report.ts";

/** Most joins have finished by then, and are never checked. */
const INTERVAL_SECONDS = 5;
const MAX_SKEW_SECONDS = 60;

/** The commands that start the step `join`, and check in the background until the next step starts. */
export const START_WATCHED_JOIN = [startStep("join"), "watch_join"];

interface MethodChecks {
  /** Where anyone can read the cluster's CA. */
  caPath: string;
  /** Copies the CA from the file `answer` to `ca`. */
  readCa: string;
  /** A condition: `ca` is not the one that the join pins. */
  isOtherCa: string;
  isTokenRefused: string;
  /** Once this file exists, the shim may rightly have revoked the token. */
  certificate: string;
  otherCauses?: string;
}

/** The token is not sent: the cluster signs cluster-info with each one that it accepts. */
const KUBEADM_CHECKS: MethodChecks = {
  caPath: "/api/v1/namespaces/kube-public/configmaps/cluster-info",
  readCa: String.raw`cp answer info; sed -n 's,.*certificate-authority-data[":\\ ]*\([A-Za-z0-9+/=]*\).*,\1,p' info | tail -n 1 | base64 -d >ca`,
  isOtherCa: `openssl x509 -pubkey -noout <ca >key && openssl pkey -pubin -outform der <key >der && ! is_pinned der`,
  isTokenRefused: '! grep -q "jws-kubeconfig-$token_id" info',
  certificate: "/var/lib/kubelet/pki/kubelet-client-current.pem",
};

function buildAgentChecks(name: string): MethodChecks {
  const header = String.raw`sed -n 's/^token: .*::\([a-z0-9.]*\).*/header = "Authorization: Bearer \1"/p' /etc/rancher/${name}/config.yaml`;
  return {
    caPath: "/cacerts",
    readCa: "cp answer ca",
    // A chain is pinned by its root, which is left to the agent.
    isOtherCa: '[ "$(grep -c BEGIN ca)" = 1 ] && ! is_pinned ca',
    // Only a server with the pinned CA gets the token, and no command line shows it.
    isTokenRefused: `is_pinned ca && ${header} | { probe --cacert ca -K - "https://$1/v1-${name}/readyz"; [ $http = 401 ] || [ $http = 403 ]; }`,
    certificate: `/var/lib/rancher/${name}/agent/client-kubelet.crt`,
    // RKE2 takes its kubelet and containerd from an image, before it joins.
    otherCauses:
      name === "rke2"
        ? `error=$(journalctl -b -u rke2-agent -n 50 -o cat | grep -o 'failed to get runtime image.*' | tail -n 1)
  [ -z "$error" ] || cause="RegistryFailed: RKE2 cannot pull its runtime image. Check the registry, its mirrors and join.proxy ($error)."`
        : undefined,
  };
}

/** What the checks need to know of this machine's join. None of it is secret. */
export function defineCheckVariables({ endpoint, publishedEndpoint, caHashes, token }: JoinOptions): string {
  const variables = {
    endpoint,
    published: publishedEndpoint === endpoint ? "" : (publishedEndpoint ?? ""),
    pins: caHashes.join(),
    token_id: token.split(".")[0] ?? "",
  };
  return Object.entries(variables)
    .map(([name, value]) => `${name}=${quoteShell(value)}`)
    .join(" ");
}

/**
 * `diagnose` sets `$cause` to `REASON: MESSAGE`, or to nothing if it finds none. `explain_error SERVER` does so for the
 * errors that any server can have, from `$code` and `$error` of curl. A clock is blamed only for a certificate that
 * it makes invalid, because a join works with a clock that is merely wrong. They all need `set +e`.
 */
export function renderCheckFunctions({ settings }: Pick<JoinOptions, "settings">): string {
  const { method } = settings.join;
  const checks = method === "kubeadm" ? KUBEADM_CHECKS : buildAgentChecks(method);
  return `now() { date -u "$@" +%Y-%m-%dT%H:%M:%SZ; }
is_pinned() { case $pins in *"$(sha256sum <$1 | cut -c 1-64)"*) ;; *) false ;; esac; }
read_error() { error=$(sed -n 's/^curl: ([0-9]*) //p' errors | tail -n 1); }
probe() { : >headers; http=$(curl -gsS -m 5 -o answer -D headers -w '%{http_code}' "$@" 2>errors); code=$?; read_error; return $code; }
read_skew() {
  skew=; theirs=$(sed -n 's/^[Dd]ate: //p' headers | tr -d '\\r' | tail -n 1)
  [ -n "$theirs" ] && theirs=$(date -d "$theirs" +%s) && gap=$(($(date +%s) - theirs)) && [ \${gap#-} -gt ${MAX_SKEW_SECONDS} ] &&
    skew="this machine's clock shows $(now), and the cluster's $(now -d @$theirs)"
}
explain_error() {
  case $code:$error in
  [56]:* | *"Resolving timed out"* | *"name resolution"* | *"not known"*)
    cause="DnsFailed: this machine cannot look up the address of $1. Check the name, and the machine's DNS servers ($error)." ;;
  *"not yet valid"* | *"has expired"*)
    cause="CertificateInvalid: the certificate of $1 is not valid at $(now), the time on this machine. Check that time, and the certificate's dates ($error)."
    probe -k "https://$endpoint${checks.caPath}"; read_skew
    [ -z "$skew" ] || cause="ClockWrong: $skew, so the certificate of $1 is not valid here. Set up NTP in the image, or correct the clock of its host." ;;
  *) false ;;
  esac
}
explain_endpoint() { explain_error "$1" || cause="EndpointUnreachable: this machine cannot reach $1. Check the address, routes and firewalls ($error)."; }
check_endpoint() {
  if ! has curl; then
    has bash && has timeout || return
    LC_ALL=C timeout 5 bash -c ': <"/dev/tcp/$0/$1"' "$(echo "\${1%:*}" | tr -d '[]')" "\${1##*:}" 2>errors && return
    code=7 error=$(sed -n '1s/.*: //p' errors); : "\${error:=no answer}"
    explain_endpoint "$2"; return
  fi
  probe -k "https://$1${checks.caPath}" || { explain_endpoint "$2"; return; }
  read_skew; ${checks.readCa}
  if [ $http != 200 ] || ! grep -q 'BEGIN CERTIFICATE' ca; then
    cause="EndpointUnreachable: $2 answers with HTTP $http, and without the cluster's CA. Check the address, and any load balancer."
  elif ${checks.isOtherCa}; then
    cause="WrongCa: $2 has another CA than the cluster. Check that it leads to this cluster."
  elif ! probe --cacert ca "https://$1${checks.caPath}"; then
    case $code:$error in
    *"subject name"*) cause="WrongCertificateName: the certificate of $2 is not for that name. Add the name to it, or use one that it has." ;;
    60:*) explain_error "$2" || cause="WrongCa: the cluster's CA did not sign the certificate of $2. A load balancer must pass TLS through." ;;
    *) explain_endpoint "$2" ;;
    esac
  elif ${checks.isTokenRefused} && [ ! -s ${checks.certificate} ]; then
    cause="TokenRefused: the cluster does not accept this machine's bootstrap token. It has expired or was revoked, so the machine needs a new claim."
  fi
}
diagnose() {
  cause= skew=
  check_endpoint "$endpoint" "the endpoint $endpoint"
  [ -n "$cause" ] || [ -z "$published" ] || check_endpoint "$published" "the endpoint $published from cluster-info"
  [ -z "$cause" ] || return
  ${checks.otherCauses ?? ""}
}
watch_join() {
  (
    set +e; shown= watcher=; mkdir -p checks && cd checks || exit
    while sleep ${INTERVAL_SECONDS} >/dev/null 2>&1 && kill -0 $$ 2>/dev/null; do
      diagnose >/dev/null 2>&1
      [ "\${cause%%:*}" = "$shown" ] || if [ -n "$cause" ]; then fail "$cause"; else step $step; fi
      shown=\${cause%%:*}
    done
  ) </dev/null &
  watcher=$!
}`;
}
