import { type GitSource, readSecretText, type Secret } from "@nodeyard/types";

export type GitLogin = { privateKey: string; knownHosts: string } | { username: string; password: string };

export interface GitCredentials {
  login?: GitLogin;
  /** What must be redacted from git's errors. */
  secrets: string[];
}

type SecretKeyRef = NonNullable<GitSource["credentials"]>;
type GetSecret = (name: string) => Promise<Secret>;

/** Git hosts take any name with a token. */
const DEFAULT_USERNAME = "git";

/** From `credentials`, or from `username` and `password`, which vCluster Platform's manual has in its place. */
export async function readGitCredentials(source: GitSource, getSecret: GetSecret): Promise<GitCredentials> {
  if (source.username ?? source.password) {
    const login = await readUsernameAndPassword(source, getSecret);
    return { login, secrets: [login.password || login.username, `${login.username}:${login.password}`] };
  }
  if (!source.credentials) return { secrets: [] };
  const secret = await getSecret(source.credentials.secretName);
  const login = parseLogin(secret, source.credentials.key);
  const values = Object.keys(secret.data ?? {}).map((key) => readTrimmed(secret, key) ?? "");
  const sent = "password" in login ? [login.password, `${login.username}:${login.password}`] : [];
  return { login, secrets: [...values, ...sent] };
}

async function readUsernameAndPassword(
  { repository, ...refs }: GitSource,
  getSecret: GetSecret,
): Promise<{ username: string; password: string }> {
  const url = URL.parse(repository);
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new Error(
      "git.username and git.password need an https:// repository. For SSH, put a key in git.credentials instead.",
    );
  }
  const read = async (field: string, { secretName, key }: SecretKeyRef, defaultKeys: string[]): Promise<string> => {
    const [secret, keys] = [await getSecret(secretName), key ? [key] : defaultKeys];
    const value = keys.map((each) => readTrimmed(secret, each)).find(Boolean);
    if (value) return value;
    throw new Error(`The Secret ${secretName} has no key ${keys.join(" or ")}. Add it, or fix git.${field}.key.`);
  };
  const username = refs.username
    ? await read("username", refs.username, ["username"])
    : decodeURIComponent(url.username) || DEFAULT_USERNAME;
  if (username.includes(":")) {
    throw new Error("git.username holds a colon, which HTTP does not allow. For user:password, use git.credentials.");
  }
  // Some hosts take a token as the name, with no password.
  return { username, password: refs.password ? await read("password", refs.password, ["password", "token"]) : "" };
}

function parseLogin(secret: Secret, key: string | undefined): GitLogin {
  const { name } = secret.metadata;
  const privateKey = readTrimmed(secret, key ?? "ssh-privatekey");
  if (privateKey?.includes("PRIVATE KEY-----")) {
    const knownHosts = readTrimmed(secret, "known_hosts");
    if (!knownHosts) throw new Error(`The Secret ${name} has an SSH key, and no key known_hosts. Add it.`);
    return { privateKey, knownHosts };
  }
  const value = key ? readTrimmed(secret, key) : (readTrimmed(secret, "password") ?? readTrimmed(secret, "token"));
  if (!value) {
    throw new Error(`The Secret ${name} has no key ${key ?? "password or token"}. Add it, or fix credentials.key.`);
  }
  const [username, colon] = [readTrimmed(secret, "username"), value.indexOf(":")];
  if (username || colon < 0) return { username: username || DEFAULT_USERNAME, password: value };
  return { username: value.slice(0, colon), password: value.slice(colon + 1) };
}

/** A Secret that was made from a file ends in a newline. */
function readTrimmed(secret: Secret, key: string): string | undefined {
  return readSecretText(secret, key)?.trim();
}
