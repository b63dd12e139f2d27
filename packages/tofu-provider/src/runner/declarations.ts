// Whether a module declares what the runner would otherwise add. OpenTofu can tell only after `init`, which depends on the answer.

export interface Declarations {
  hasVariable: boolean;
  hasBackend: boolean;
}

/** Heredocs, comments, strings and braces. A string's own `${"…"}` splits it in two, which keeps the braces balanced. */
const TOKENS = /<<-?(\w+)\r?\n[^]*?^\s*\1\s*$|\/\*[^]*?\*\/|(?:#|\/\/).*|"(?:[^"\\\n]|\\.)*"|[{}=\n]|[\w-]+/gm;

export function findDeclarations(files: Record<string, string>): Declarations {
  const blocks = Object.entries(files).flatMap(([name, text]) =>
    name.endsWith(".json") ? listJsonBlocks(text) : listHclBlocks(text),
  );
  return {
    hasVariable: blocks.includes("variable vcluster"),
    hasBackend: blocks.some((block) => /^terraform \/ (backend|cloud)\b/.test(block)),
  };
}

/** Each block's header, after those of the blocks around it. */
function listHclBlocks(text: string): string[] {
  const [blocks, enclosing]: [string[], string[]] = [[], []];
  let header: string[] = [];
  for (const [token] of text.matchAll(TOKENS)) {
    if (token === "{") {
      enclosing.push(header.join(" "));
      blocks.push(enclosing.join(" / "));
    }
    if (token === "}") enclosing.pop();
    if (/^[{}\n]$/.test(token)) header = [];
    else if (!/^(#|\/[/*])/.test(token)) header.push(token.replace(/^"|"$/g, ""));
  }
  return blocks;
}

function listJsonBlocks(text: string): string[] {
  const listKeys = (part: unknown): string[] => [part ?? []].flat().flatMap((each) => Object.keys(each as object));
  try {
    const { variable, terraform } = JSON.parse(text) as Record<string, unknown>;
    return [
      ...listKeys(variable).map((name) => `variable ${name}`),
      ...listKeys(terraform).map((name) => `terraform / ${name}`),
    ];
  } catch {
    // OpenTofu will say what is wrong with it.
    return [];
  }
}
