/** An exact amount in billionths, the finest unit that Kubernetes keeps. */
export type Amount = bigint;

/** A quantity as it appears in an object: `"1.5Gi"`, `"250m"` or `4`. */
export type Quantity = string | number;

export const ONE: Amount = 10n ** 9n;

const DECIMAL_SUFFIXES = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const SYNTAX = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d{1,3})|([numkMGTPE]?))$/;
const MAX_LENGTH = 64;

/** Reads a Kubernetes quantity. Like the API server, it rounds what is finer than a billionth away from zero. */
export function parseQuantity(quantity: Quantity): Amount {
  const text = String(quantity);
  const match = text.length <= MAX_LENGTH ? SYNTAX.exec(text) : null;
  const [, sign, whole = "", fraction = "", binary = "", exponent, decimal = ""] = match ?? [];
  if (whole + fraction === "") throw new Error(describeInvalidQuantity(text.slice(0, MAX_LENGTH)));

  const scale = exponent === undefined ? DECIMAL_SUFFIXES.indexOf(decimal) * 3 : Number(exponent) + 9;
  const power = BigInt(scale - fraction.length);
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary));
  const magnitude = power >= 0n ? digits * 10n ** power : (digits + 10n ** -power - 1n) / 10n ** -power;
  return sign === "-" ? -magnitude : magnitude;
}

function describeInvalidQuantity(text: string): string {
  const [, number, unit] = /^([\d.]+)\s*([KMGTP])(?:i?B|i)?$/i.exec(text) ?? [];
  const fix = unit
    ? `Did you mean ${number}${unit.toUpperCase()}i?`
    : "Write a number with an optional suffix, such as 4, 500m or 16Gi.";
  return `"${text}" is not a quantity. ${fix}`;
}

/** Kubernetes reads `memory: 16m` as 16 thousandths of a byte, which nobody means. */
export function findUnitMistake(resource: string, quantity: Quantity): string | undefined {
  if (!/^(memory|ephemeral-storage|hugepages-.+)$/.test(resource)) return undefined;
  const [, number, isMilli] = /^([1-9]\d{0,3}(?:\.\d+)?)(m?)$/.exec(String(quantity)) ?? [];
  if (!number) return undefined;
  if (isMilli) return `${quantity} is ${number} thousandths of a byte. Did you mean ${number}Mi?`;
  return `${quantity} is ${number} bytes. Did you mean ${number}${Number(number) < 512 ? "Gi" : "Mi"}?`;
}

/** The shortest exact text for an amount, with a binary suffix where that is no longer. */
export function formatQuantity(amount: Amount): string {
  if (amount === 0n) return "0";
  const decimal = formatWithLargestSuffix(amount, 1000n, DECIMAL_SUFFIXES);
  if (amount % (1024n * ONE) !== 0n) return decimal;
  const binary = formatWithLargestSuffix(amount / ONE, 1024n, BINARY_SUFFIXES);
  return binary.length <= decimal.length ? binary : decimal;
}

function formatWithLargestSuffix(value: bigint, step: bigint, suffixes: string[]): string {
  let index = 0;
  for (; index < suffixes.length - 1 && value % step === 0n; index++) value /= step;
  return `${value}${suffixes[index]}`;
}

/** For prices and display, where exactness does not matter. */
export function toNumber(amount: Amount): number {
  return Number(amount) / Number(ONE);
}
