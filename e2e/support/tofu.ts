import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Cluster, type Lab, run } from "@nodeyard/lab";
import { Leases, Secrets } from "@nodeyard/types";
import { createUniqueName } from "./lab.ts";

export async function createGitRepository(lab: Lab) {
  const path = join(lab.directory, createUniqueName("repository"));
  mkdirSync(path);
  const identity = ["-c", "user.name=lab", "-c", "user.email=lab@lab.invalid", "-c", "commit.gpgsign=false"];
  const git = async (...args: string[]) => (await run("git", [...identity, ...args], { cwd: path })).trim();
  await git("init", "--initial-branch=main");
  return {
    path,
    git,
    commit: async (files: Record<string, string | Buffer>, ...flags: string[]) => {
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(join(path, name)), { recursive: true });
        writeFileSync(join(path, name), content);
      }
      await git("add", "--all");
      await git("commit", "--message=change", ...flags);
      return git("rev-parse", "HEAD");
    },
  };
}

/** The records, states and locks in the provider's namespace whose names hold `part`. */
export async function listStackObjects({ client }: Cluster, part = "tofu-"): Promise<string[]> {
  const objects = [
    ...(await client.list(Secrets, { namespace: "nodeyard" })),
    ...(await client.list(Leases, { namespace: "nodeyard" })),
  ];
  const names = objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  return names.filter((name) => name.includes(part) && !name.includes("tofu-provider"));
}

/**
 * A module whose one resource is the file NAME in the folder of the property `cloud`. It holds `content`, an expression.
 * `create` and `destroy` are further shell commands, which see the file as $FILE.
 */
export function buildFileModule({
  name = "var.vcluster.nodeClaim.metadata.name",
  content = '"on"',
  create = "true",
  destroy = "true",
} = {}) {
  return `
resource "terraform_data" "file" {
  input = "\${nonsensitive(var.vcluster.properties.cloud)}/\${nonsensitive(${name})}"
  provisioner "local-exec" {
    command     = ${JSON.stringify(`printf %s "$CONTENT" >"$FILE" && ${create}`)}
    environment = { FILE = self.input, CONTENT = ${content} }
  }
  provisioner "local-exec" {
    when        = destroy
    command     = ${JSON.stringify(`${destroy} && rm -f "$FILE"`)}
    environment = { FILE = self.input }
  }
}
`;
}
