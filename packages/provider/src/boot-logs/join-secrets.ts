// What is secret in a machine's join data. All of it would be too much: its output rightly names the endpoint and the node.
import { unescape } from "node:querystring";
import { parseYamlSource } from "@nodeyard/config";
import { isMap, type JoinData } from "@nodeyard/types";
import { collectStrings, decodeBase64 } from "../redaction.ts";
import { findSecrets, isHarmless, SECRET_NAME, unquote } from "./secret-patterns.ts";

const SECRET_KEY = new RegExp(`(?:${SECRET_NAME}|_private)$`, "i");
const SECRET_PATH = /secret|token|passw|credential|netrc|[/._-]key$|\/id_\w+$/i;
const UUID = /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi;

/** A YAML value with spaces in it, a line of chpasswd's list, and what a command pipes into a login. */
const PASSWORDS = [
  new RegExp(String.raw`^[ -]{0,40}[\w.-]{0,40}${SECRET_NAME}: (\S.*)$`, "gim"),
  /^(?!sha256:)[a-z_][\w-]{0,31}:(?!\/\/)(\S+)$/gm,
  /\b(?:echo|printf(?: '?%s'?)?) (?:-n )?("[^"\n]+"|'[^'\n]+'|\S+) ?\|[^\n]{0,200}(?:passw|login)/g,
];

/** `names` look random, and are no secret. Nor are the hashes of the cluster's CA. */
export function listJoinSecrets({ userdata, script }: JoinData, names: string[]): string[] {
  const config = parseYaml(userdata);
  const files = listFiles(config);
  // The script quotes each file and each command of the user's, which may have quotes of their own.
  const texts = [userdata, script, ...collectStrings(config), ...files.map(({ content }) => content)].flatMap(
    (text) => [text, text.replaceAll(`'\\''`, "'")],
  );
  const hashes = texts.flatMap((text) => text.match(/(?<=sha256:|K10)[0-9a-f]{64}/g) ?? []);
  const publicWords = [...names, ...hashes];
  const values = [...new Set(texts)].flatMap((text) => [
    ...findSecrets(text),
    ...PASSWORDS.flatMap((pattern) => [...text.matchAll(pattern)].map(([, value = ""]) => value)),
    ...findRandomWords(text).filter((word) => !publicWords.some((each) => word.includes(each) || each.includes(word))),
  ]);
  const secrets = [
    ...values.map(unquote).flatMap((value) => [value, unescape(value), value.replace(/^[\w-]+:/, "")]),
    ...listSecretValues([
      config,
      ...files.map(({ path, content }) => /\.(ya?ml|json)$/.test(path) && parseYaml(content)),
    ]),
    ...files.flatMap(({ path, content }) => (SECRET_PATH.test(path) ? content : [])),
  ];
  return [...new Set(secrets)].filter((secret) => !isHarmless(secret));
}

/** Data that is no YAML is still searched as text. */
function parseYaml(text: string): unknown {
  try {
    return parseYamlSource("join data", text).value;
  } catch {
    return undefined;
  }
}

function listFiles(config: unknown): { path: string; content: string }[] {
  const files: unknown[] = isMap(config) && Array.isArray(config.write_files) ? config.write_files : [];
  return files.filter(isMap).map(({ path, content, encoding }) => {
    const text = collectStrings(content).join("");
    return { path: String(path), content: /b(ase)?64/.test(String(encoding)) ? decodeBase64(text) : text };
  });
}

function listSecretValues(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]: [string, unknown]) =>
    SECRET_KEY.test(key) && typeof inner !== "object" ? collectStrings(inner) : listSecretValues(inner),
  );
}

/** A key that a command takes as a plain argument has no name to go by. A gzipped file is none. */
function findRandomWords(text: string): string[] {
  const words = text.replace(/H4sI[\w+/=]+/g, "").match(/[\w+/=.-]{12,}/g) ?? [];
  const random = words.flatMap((word) => {
    const parts = (word.match(/[A-Za-z0-9]{12,}/g) ?? []).filter(isRandom);
    const isAddress = /^\/|\./.test(word);
    return parts.length === 0 || isAddress ? parts : [word, ...parts];
  });
  return [...random, ...(text.match(UUID) ?? [])];
}

/** Names such as sha256sum and v1beta3 have one or two numbers in them. */
function isRandom(word: string): boolean {
  const count = (pattern: RegExp): number => word.match(pattern)?.length ?? 0;
  return count(/\d[a-z]/gi) >= 2 || count(/[a-z][A-Z]/g) * 5 > word.length;
}
