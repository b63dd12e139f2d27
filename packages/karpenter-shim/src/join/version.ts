// A version is the tenant's word, and it goes into a URL. So it is only ever rebuilt from its numbers.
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

/**
 * The version that nodes should have. During an upgrade, servers of both versions answer in turn, so it is the oldest
 * that was seen lately: it falls at once, and rises only after the delay.
 */
export class VersionWindow {
  private readonly lastSeen = new Map<string, number>();

  constructor(
    private readonly delayMs: number,
    private readonly now: () => number = () => performance.now(),
  ) {}

  observe(releases: string[]): string | undefined {
    for (const [release, at] of this.lastSeen) if (this.now() - at >= this.delayMs) this.lastSeen.delete(release);
    for (const release of releases) this.lastSeen.set(release, this.now());
    return [...this.lastSeen.keys()].sort(compareReleases)[0];
  }
}
