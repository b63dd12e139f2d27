/** The tenant controls its version, which goes into URLs and scripts. So only what this matches is kept. */
const SYNTAX = /^v(\d{1,3})\.(\d{1,3})\.(\d{1,4})(?:\+(k3s|rke2r)(\d{1,3})$)?/;

/** `v1.34.3` or `v1.34.3+k3s1`, without any other vendor's suffix. */
export function parseRelease(text: string | undefined): string | undefined {
  return SYNTAX.exec(text ?? "")?.[0];
}

function parseNumbers(release: string): number[] {
  const [, major, minor, patch, , build] = SYNTAX.exec(release) ?? [];
  return [major, minor, patch, build ?? 0].map(Number);
}

export function compareReleases(a: string, b: string): number {
  const right = parseNumbers(b);
  return (
    parseNumbers(a)
      .map((part, index) => part - (right[index] ?? 0))
      .find(Boolean) ?? 0
  );
}

/** Such as `v1.34`. */
export function getMinorVersion(release: string): string {
  return release.split(".", 2).join(".");
}
