import { type Backoff, backoffMs } from "@nodeyard/kube";

/** One type in one zone. Without a type it stands for all, as a quota on claims does. */
export interface Offering {
  provider: string;
  type?: string;
  zone?: string;
}

const REST: Backoff = { initialMs: 30_000, maxMs: 600_000 };
/** A type rests for a cause that the catalogue shows only until it does, so that a mend takes effect at once. */
const BRIEF_REST_MS = 2000;

/** Offerings that failed lately. Karpenter forgets failures, and would claim the same again every ten seconds. */
export class RestingOfferings {
  onChange = (): void => undefined;
  private readonly rests = new Map<string, { failures: number; until: number; reason: string }>();

  constructor(private readonly now: () => number = () => performance.now()) {}

  /** Undefined unless it rests. */
  reasonOf(offering: Offering): string | undefined {
    if (this.rests.size === 0) return undefined;
    const rests = [offering, { provider: offering.provider }].map((each) => this.rests.get(keyOf(each)));
    return rests.find((rest) => rest && this.now() < rest.until)?.reason;
  }

  /** Until the next rest ends. */
  get remainingMs(): number | undefined {
    const ends = [...this.rests.values()].map(({ until }) => until - this.now()).filter((ms) => ms > 0);
    return ends.length > 0 ? Math.min(...ends) : undefined;
  }

  /** Failures during a rest are the same failure, met by other machines of one burst. */
  failed(offering: Offering, reason: string, inCatalogue = false): void {
    if (this.reasonOf(offering)) return;
    const failures = (this.rests.get(keyOf(offering))?.failures ?? 0) + (inCatalogue ? 0 : 1);
    const restMs = inCatalogue ? BRIEF_REST_MS : backoffMs(REST, failures);
    this.rests.set(keyOf(offering), { failures, reason, until: this.now() + restMs });
    this.onChange();
  }

  succeeded(offering: Offering): void {
    if (this.reasonOf(offering)) return;
    for (const each of [offering, { provider: offering.provider }]) this.rests.delete(keyOf(each));
  }
}

function keyOf({ provider, type, zone }: Offering): string {
  return `${provider}/${type}/${zone}`;
}
