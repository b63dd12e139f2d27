// Flannel, Cilium and Calico install their plugins into /opt/cni/bin, and Debian's containerd looks in /usr/lib/cni.
import { recordWrite, runIf } from "./shell.ts";

/**
 * Commands that make /opt/cni/bin and containerd's directory one, by a link. They read `containerd config dump` from
 * `$config`. containerd's config stays, so a CNI that was told to install into its directory keeps working.
 */
export function linkCniDirectory(): string[] {
  return [
    "cni=/opt/cni/bin",
    String.raw`dir=$(printf %s "$config" | sed -n '/\.cni]/,/conf_dir/s/.*bin_dirs* = //p' | tr -d "[]\"'," | xargs)`,
    // containerd looks in the right place, but the standard plugins may be only Debian's.
    'case " ${dir:-$cni} " in *" $cni "*) dir=$cni; [ -e $cni/loopback ] || dir=/usr/lib/cni ;; *) dir=${dir%% *} ;; esac',
    runIf("mkdir -p $dir /opt/cni && [ -w $dir ] && [ ! $cni -ef $dir ]", [
      recordWrite("$cni"),
      // Some versions of cp fail when they skip a file.
      "[ ! -e $cni ] || { cp -Rn $cni/. $dir || true; mv -T $cni $cni.before-nodeyard; }",
      "ln -sfn $dir $cni",
    ]),
  ];
}
