import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { FIND_SHARE } from "./isolation.ts";

it.each([
  ["master:/home /home nfs rsize=32768,hard,async 0 0", "at master"],
  ["master:/cm/shared /cm/shared nfs4 rw,errors=remount-ro 0 0", "at master"],
  ["[2001:db8::1]:/home /home nfs rw 0 0", "at [2001:db8::1]"],
  ["192.0.2.1@o2ib:/scratch /scratch lustre rw 0 0", "at 192.0.2.1@o2ib"],
  ["//filer/data /data cifs rw 0 0", "at filer"],
  ["beegfs_nodev /mnt/beegfs beegfs rw 0 0", "at beegfs_nodev"],
  ["master:/sets /sets nfs hard,ro 0 0", ""],
  ["master:/pv /var/lib/kubelet/pods/a/volumes/b nfs4 rw 0 0", ""],
  ["#master:/home /home nfs rw 0 0", ""],
  ["/dev/sda1 / xfs rw 0 0", ""],
  ["/dev/disk/by-path/pci-0000:00:1f.2-ata-1 /local xfs rw 0 0", ""],
  ["", ""],
])("the line %j is a writable share %j", (line, server) => {
  const input = `other:/before /before nfs rw 0 0\n${line}\n`;
  expect(execFileSync("awk", [`${FIND_SHARE} NR == 2 { print server }`], { input, encoding: "utf8" })).toBe(
    `${server}\n`,
  );
});
