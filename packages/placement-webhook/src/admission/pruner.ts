import { EMPTY_ITEM, isMembers, type Members, type Shape } from "./shape.ts";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const EMPTY_DIGIT = String(EMPTY_ITEM).charCodeAt(0);

/** The shape of a member that depends on the text before it. The pruner's text then ends with that member's colon. */
export type ShapeOverride = (key: string, depth: number) => Shape | undefined;

/**
 * Takes JSON chunk by chunk, and keeps only the members that a shape names, as JSON again. It builds no values, so what
 * it drops costs no memory, and other requests are served between the chunks. Only what it keeps is checked for syntax.
 */
export class JsonPruner {
  /** What the kept text costs once it is parsed: 1 for each value, and 2 more for an object or a list. */
  weight = 0;
  /** In characters, and at least that many. */
  longestString = 0;
  size = 0;
  private kept = Buffer.alloc(0);
  /** Of the open objects and lists that have one. */
  private readonly shapes: (Members | [Shape])[] = [];
  private parent?: Members | [Shape];
  /** The shape of the value that comes next. Undefined while a member is dropped. */
  private next: Shape | undefined;
  /** How deep it is inside a value that is kept or dropped whole. */
  private depth = 0;
  private memberStart = 0;
  /** Of the string that is being read, or -1 outside one. */
  private stringLength = -1;
  private isEscaped = false;

  constructor(
    shape: Shape,
    private readonly override?: ShapeOverride,
  ) {
    this.next = shape;
  }

  write(chunk: Buffer): void {
    const { length } = chunk;
    if (this.size + length >= this.kept.length)
      this.kept = Buffer.concat([this.kept.subarray(0, this.size)], 2 * this.size + length + 1);
    for (let at = 0; at < length;) {
      at = this.readValue(chunk, at, length);
      if (at < length) this.readPunctuation(chunk[at++] ?? 0);
    }
  }

  text(): string {
    return this.kept.toString("utf8", 0, this.size);
  }

  /** Keeps or drops all up to the next punctuation of a shaped object or list. Returns where that is, or the chunk ends. */
  private readValue(chunk: Buffer, from: number, length: number): number {
    // Nearly every byte passes here, and local variables are faster than members.
    const opener = findOpener(this.next);
    let { depth, stringLength, isEscaped, longestString } = this;
    let weight = 0;
    let at = from;
    for (; at < length; at++) {
      const byte = chunk[at];
      if (stringLength >= 0) {
        if (isEscaped) {
          // An escape is up to six bytes for one character.
          stringLength = Math.max(0, stringLength - 4);
          isEscaped = false;
        } else if (byte === QUOTE) {
          if (stringLength > longestString) longestString = stringLength;
          stringLength = -1;
        } else {
          isEscaped = byte === BACKSLASH;
          const end = isEscaped ? at + 1 : findQuoteOrEscape(chunk, at, length);
          stringLength += end - at;
          at = end - 1;
        }
      } else if (byte === QUOTE) stringLength = 0;
      else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
        // A value of the wrong kind is kept whole, for the check that follows to name it.
        if (depth === 0 && byte === opener) break;
        depth++;
        weight += 2;
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
        if (depth === 0) break;
        depth--;
      } else if (byte === COMMA) {
        if (depth === 0) break;
        weight++;
      } else if (byte === COLON && depth === 0) break;
    }
    this.depth = depth;
    this.stringLength = stringLength;
    this.isEscaped = isEscaped;
    this.longestString = longestString;
    this.keep(chunk, from, at, weight);
    return at;
  }

  private keep(chunk: Buffer, from: number, to: number, weight: number): void {
    if (!this.next) return;
    const { kept } = this;
    let { size } = this;
    for (let index = from; index < to; index++) kept[size++] = chunk[index] ?? 0;
    this.size = size;
    this.weight += weight;
  }

  private readPunctuation(byte: number): void {
    const { next } = this;
    if (next) this.kept[this.size++] = byte;
    if (byte === COLON) this.beginValue();
    else if (byte === COMMA) {
      if (next) this.weight++;
      this.beginMember();
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) this.close(byte);
    else if (typeof next === "object") {
      this.weight += 2;
      this.shapes.push((this.parent = next));
      this.beginMember();
    }
  }

  private close(byte: number): void {
    const { kept, shapes } = this;
    if (!this.next) {
      if (kept[this.size - 1] === COMMA) this.size--;
      kept[this.size++] = byte;
    }
    shapes.pop();
    this.parent = shapes[shapes.length - 1];
    this.next = "any";
    if (byte === CLOSE_OBJECT && kept[this.size - 2] === OPEN_OBJECT && Array.isArray(this.parent)) {
      this.size--;
      kept[this.size - 1] = EMPTY_DIGIT;
      this.weight -= 2;
    }
  }

  private beginMember(): void {
    this.memberStart = this.size;
    this.next = Array.isArray(this.parent) ? this.parent[0] : "any";
  }

  private beginValue(): void {
    const { parent } = this;
    if (!parent || !isMembers(parent) || !this.next) return;
    const key = this.findKey(parent);
    // With this, no run of colons has the same text searched again.
    const { memberStart } = this;
    this.memberStart = this.size;
    this.next = key === undefined ? undefined : (this.override?.(key, this.shapes.length) ?? parent[key]);
    if (!this.next) this.size = memberStart;
  }

  /** By its bytes, because making a string of each key would be most of the work. */
  private findKey(members: Members): string | undefined {
    const { kept, size } = this;
    let start = this.memberStart;
    while (start < size && kept[start++] !== QUOTE);
    for (const key in members) {
      if (kept[start + key.length] !== QUOTE) continue;
      let index = 0;
      while (index < key.length && key.charCodeAt(index) === kept[start + index]) index++;
      if (index === key.length) return key;
    }
    return undefined;
  }
}

function findQuoteOrEscape(chunk: Buffer, from: number, length: number): number {
  let at = from;
  // Literals, because a bundle turns constants into variables.
  while (at < length && chunk[at] !== 0x22 && chunk[at] !== 0x5c) at++;
  return at;
}

/** The byte that starts a value of this shape, if its inside has a shape too. */
function findOpener(shape: Shape | undefined): number {
  if (typeof shape !== "object") return -1;
  return isMembers(shape) ? OPEN_OBJECT : OPEN_LIST;
}
