/** The keys and list indexes that lead to a value. */
export type KeyPath = PropertyKey[];

/** One thing that is wrong in a config. Callers read the path, and only show the message. */
export interface Problem {
  path: KeyPath;
  /** The cause and the fix, written to follow the key: "is missing. Set it to text." */
  message: string;
}

/** Such as `pools[0].name`. */
export function formatPath(path: KeyPath): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`));
  return steps.join("").replace(/^\./, "");
}

/** The problems of a part, with paths that start at the whole. */
export function nestProblems(parent: KeyPath, problems: Iterable<Problem>): Problem[] {
  return Array.from(problems, ({ path, message }) => ({ path: [...parent, ...path], message }));
}
