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

/** The shape of a member that depends on what stands before it. The pruner's text then ends with that member's colon. */
export type ShapeOverride = (key: string, depth: number) => Shape | undefined;

/**
 * Takes JSON piece by piece, and keeps only the members that a shape names, as JSON again. It builds no values, so what
 * it drops costs no memory, and other requests are served between the pieces. Only what it keeps is checked for syntax.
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
  /** Where the last kept string starts and ends, without its quotes. */
  private stringStart = 0;
  private stringEnd = 0;
  private stringLength = -1;
  private isEscaped = false;

  constructor(
    shape: Shape,
    private readonly override?: ShapeOverride,
  ) {
    this.next = shape;
  }

  write(piece: Buffer): void {
    const { length } = piece;
    if (this.size + length >= this.kept.length)
      this.kept = Buffer.concat([this.kept.subarray(0, this.size)], 2 * this.size + length + 1);
    for (let at = 0; at < length;) {
      if (this.stringLength >= 0) at = this.readString(piece, at, length);
      else this.readByte(piece[at++] ?? 0);
    }
  }

  text(): string {
    return this.kept.toString("utf8", 0, this.size);
  }

  /** Returns where the string or the piece ends. */
  private readString(piece: Buffer, from: number, length: number): number {
    let { isEscaped, stringLength } = this;
    let at = from;
    for (; at < length && (isEscaped || piece[at] !== QUOTE); at++) {
      // An escape is up to six bytes for one character.
      stringLength += isEscaped ? -4 : 1;
      isEscaped = !isEscaped && piece[at] === BACKSLASH;
    }
    const isClosed = at < length;
    if (isClosed) at++;
    if (this.next) {
      const { kept } = this;
      let { size } = this;
      for (let index = from; index < at; index++) kept[size++] = piece[index] ?? 0;
      this.size = size;
      this.stringEnd = size - 1;
    }
    if (stringLength > this.longestString) this.longestString = stringLength;
    this.stringLength = isClosed ? -1 : Math.max(0, stringLength);
    this.isEscaped = isEscaped;
    return at;
  }

  private readByte(byte: number): void {
    if (this.next) this.kept[this.size++] = byte;
    if (byte === QUOTE) {
      this.stringLength = 0;
      this.stringStart = this.size;
    } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) this.open(byte);
    else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
      if (this.depth > 0) this.depth--;
      else this.close(byte);
    } else if (byte === COMMA) {
      if (this.next) this.weight++;
      if (this.depth === 0) this.beginMember();
    } else if (byte === COLON && this.depth === 0) this.beginValue();
  }

  private open(byte: number): void {
    const { next } = this;
    if (next) this.weight += 2;
    // A value of the wrong kind is kept, for the check that follows to name it.
    if (this.depth > 0 || typeof next !== "object" || isMembers(next) !== (byte === OPEN_OBJECT)) this.depth++;
    else {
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
    this.next = key === undefined ? undefined : (this.override?.(key, this.shapes.length) ?? parent[key]);
    if (!this.next) this.size = this.memberStart;
  }

  /** By its bytes, because making a string of each key would be most of the work. */
  private findKey(members: Members): string | undefined {
    const { kept, stringStart, stringEnd } = this;
    for (const key in members) {
      if (key.length !== stringEnd - stringStart) continue;
      let index = 0;
      while (index < key.length && key.charCodeAt(index) === kept[stringStart + index]) index++;
      if (index === key.length) return key;
    }
    return undefined;
  }
}
