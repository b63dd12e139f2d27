import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type GitSource, Secrets } from "@nodeyard/types";
import { describe, it } from "vitest";
import { listProcesses } from "../support/demo.ts";
import { buildFileModule, createGitRepository } from "../support/tofu.ts";
import { serveGit } from "./git-server.ts";
import { POLL, type setUpTofuProvider } from "./setup.ts";

const PASSWORD = "s3cret-git:p@ss/wörd $(x)";
const LOGIN = `robot:${PASSWORD}`;
const FORMS = ["s3cret-git", Buffer.from(LOGIN).toString("base64")];

/** They run in modules.test.ts, to share its cluster. */
export function describeGitLogins({ lab, host, offer, logs }: Awaited<ReturnType<typeof setUpTofuProvider>>) {
  const { client } = host;
  const secretRef = (key: string) => ({ secretName: "git-login", secretNamespace: "vcluster-platform", key });
  const [username, password] = [secretRef("user"), secretRef("pat")];

  describe.concurrent("git.username and git.password", () => {
    it("fetch a private module, and show in no command line, file, record or log", async ({ expect }) => {
      const repository = await createGitRepository(lab);
      await repository.commit({ "main.tf": buildFileModule() });
      const [commands, projects] = [new Set<string>(), new Set<unknown>()];
      const url = await serveGit(lab, repository.path, async (login, headers) => {
        projects.add(headers["x-project"]);
        if (login === LOGIN) for (const { command } of await listProcesses()) commands.add(command);
        return login === LOGIN;
      });
      const extraEnv = ["GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=X-Project: a"];
      const from = (login: Partial<GitSource>) =>
        offer({ nodeTemplate: { git: { repository: url, extraEnv, ...login } } });
      const metadata = { namespace: "nodeyard", name: "git-login" };
      await client.create(Secrets, { metadata, stringData: { user: "robot\n", pat: "s3cret-git-expired" } });

      const [anonymous, cloud] = await Promise.all([from({}), from({ username, password })]);
      const says = (text: string) => ({ available: 0, message: expect.stringContaining(text) });
      await expect.poll(anonymous.published, POLL).toMatchObject(says("the server asks for credentials"));
      await expect.poll(cloud.published, POLL).toMatchObject(says("the server refused the credentials"));
      await client.patch(Secrets, metadata, { stringData: { pat: `${PASSWORD}\n` } });
      await expect.poll(cloud.published, POLL).toHaveProperty("templateHash");
      const machine = await cloud.running();
      expect([cloud.read(machine.name), [...projects]]).toEqual(["on", ["a"]]);

      const record = await client.get(Secrets, { ...metadata, name: (await machine.status())!.location!.stack! });
      const clones = join(lab.directory, "cache/clones");
      const written = [
        ...commands,
        ...Object.values(record!.data!).map(atob),
        ...readdirSync(clones).flatMap((clone) =>
          ["config", "FETCH_HEAD"].map((file) => readIfPresent(join(clones, clone, file))),
        ),
        logs(),
      ];
      expect([...commands]).toContainEqual(expect.stringMatching(`git-remote-http .*${url}`));
      expect(written.filter((text) => FORMS.some((form) => text.includes(form)))).toEqual([]);
    });

    it("are refused together with git.credentials", async ({ expect }) => {
      const git = { repository: "https://git.invalid/modules", credentials: secretRef("pat"), password };
      await expect(offer({ nodeTemplate: { git } })).rejects.toThrow("set credentials, or username and password");
    });
  });
}

function readIfPresent(path: string): string {
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}
