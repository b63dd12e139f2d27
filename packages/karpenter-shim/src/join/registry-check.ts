// A node that cannot pull its sandbox image registers, and then starts no pod. Only the runtime knows its mirrors,
// passwords and proxy, so the runtime is asked. An image need not have crictl, so curl makes the two CRI calls.
import { getContainerRuntime } from "@nodeyard/config/karpenter-shim";
import { JOIN_DONE_LINE, quoteShell } from "@nodeyard/types";
import type { JoinOptions } from "./plan.ts";
import { startStep } from "./report.ts";

/** Longer than containerd's own 30 s for a connection, whose error says more. */
const PULL_TIMEOUT_SECONDS = 40;
const ATTEMPTS = 3;
/** Every length in the request then fits into one byte. */
const MAX_IMAGE_LENGTH = 123;

/** The last command of the script. Its status is zero whatever it finds, because the node has joined. */
export const CHECK_REGISTRY = `if check_registry; then emit ${quoteShell(JOIN_DONE_LINE)}; fi`;

/**
 * `check_registry` fails only if containerd has tried to pull the image, and could not. Both requests are a gRPC frame
 * with the message `{1: {1: image}}`, and ImageStatus answers with an empty frame, of five bytes, if the image is missing.
 */
export function renderRegistryFunctions({ settings }: Pick<JoinOptions, "settings">): string {
  const runtime = getContainerRuntime(settings);
  if (runtime === "other") return "check_registry() { :; }";
  const [printConfig, defaultSocket] =
    runtime === "built-in"
      ? [
          `cat /var/lib/rancher/${settings.join.method}/agent/etc/containerd/config.toml`,
          "/run/k3s/containerd/containerd.sock",
        ]
      : ["containerd config dump", "/run/containerd/containerd.sock"];
  const socket = (settings.joinNode.nodeRegistration.criSocket ?? defaultSocket).replace(/^unix:\/\//, "");
  return String.raw`call_cri() {
  printf "\\0\\0\\0\\0$(printf '\\%o\\n\\%o\\n\\%o' $((size + 4)) $((size + 2)) $size)%s" "$image" |
    curl -s -m $2 --noproxy '*' --http2-prior-knowledge --unix-socket ${quoteShell(socket)} -H content-type:application/grpc -H te:trailers --data-binary @- $3 http://localhost/runtime.v1.ImageService/$1
}
check_registry() {
  image=$(${printConfig} 2>/dev/null | sed -n 's/^ *sandbox\(_image\)* = .\(..*\).$/\2/p' | head -n 1)
  size=$(printf %s "$image" | wc -c)
  has curl && [ $size -gt 0 ] && [ $size -le ${MAX_IMAGE_LENGTH} ] || return 0
  for try in $(seq ${ATTEMPTS}); do
    [ $try = 1 ] || sleep 5
    [ "$(call_cri ImageStatus 5 '' | wc -c)" -eq 5 ] || break
    [ $try != 1 ] || ${startStep("registry")}
    error=$(call_cri PullImage ${PULL_TIMEOUT_SECONDS} '-o /dev/null -D -')
    [ $? != 28 ] || error="grpc-message: no answer within ${PULL_TIMEOUT_SECONDS} s"
    error=$(printf %s "$error" | tr -d '\r' | sed -n 's/^grpc-message: \(..*\)/\1/p' | sed 's/.*failed to resolve reference "[^"]*": //')
    [ -n "$error" ] || break
    [ $try != 1 ] || fail "RegistryFailed: containerd cannot pull the sandbox image $image, so no pod can start. Check the registry, its mirrors and join.proxy ($error)."
    [ $try != ${ATTEMPTS} ] || return 1
  done
  [ $try = 1 ] || ${startStep("registry")}
}`;
}
