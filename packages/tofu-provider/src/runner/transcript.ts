import { BOOT_OUTPUT_LENGTH } from "@nodeyard/provider";

/** Far more than is kept, so that a secret of many lines is redacted whole. */
const MAX_RAW_LENGTH = 8 * BOOT_OUTPUT_LENGTH;

/** The end of what OpenTofu and its provisioners have printed in one run. */
export class Transcript {
  private raw = "";

  constructor(private readonly redact: (text: string) => string) {}

  add(text: string): void {
    this.raw += `${text}\n`;
    if (this.raw.length > 2 * MAX_RAW_LENGTH) this.raw = takeLastLines(this.raw, MAX_RAW_LENGTH);
  }

  /** Without the run's secrets. */
  read(): string {
    return takeLastLines(this.redact(this.raw), BOOT_OUTPUT_LENGTH);
  }
}

function takeLastLines(text: string, length: number): string {
  return text.length > length ? text.slice(text.indexOf("\n", text.length - length) + 1) : text;
}
