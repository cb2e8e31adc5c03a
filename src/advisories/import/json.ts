import { JSONParser, TokenType } from "@streamparser/json";
import { messageOf } from "../../base/errors.js";
import { type FeedItem, itemsIn, LISTS, recordItems } from "../formats/items.js";
import { isKevEntry } from "../formats/kev.js";
import { LIMITS, MIB } from "./limits.js";

export type Texts = AsyncIterable<string> | Iterable<string>;

const TOO_LARGE = `it holds a record of more than ${LIMITS.record / MIB} MiB`;
/** JSON of tiny values takes many times its size in memory. */
const MAX_TOKENS = 8_000_000;

export function parsed(text: string): { value: unknown } | { error: string } {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

/** Whether the first line, or the next should that one be damaged, is an object by itself. */
export function isJsonLines(start: string): boolean {
  const lines = start.trimStart().split("\n", 2);
  return lines.some((line) => line.startsWith("{") && "value" in parsed(line));
}

async function* lineItems(line: string, number: number): AsyncIterable<FeedItem> {
  if (line.length > LIMITS.whole) return yield* streamedItems([line]);
  const found = parsed(line);
  if ("value" in found) yield* itemsIn(found.value);
  else yield { kind: "problem", reason: `line ${number} is not JSON (${found.error})` };
}

/** One value a line. A damaged line is reported, and the others are still read. */
export async function* jsonLineItems(texts: Texts): AsyncIterable<FeedItem> {
  let partialLine = "";
  let number = 0;
  for await (const text of texts) {
    const lines = text.split("\n");
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop() ?? "";
    if (partialLine.length > LIMITS.record) throw new Error(TOO_LARGE);
    for (const line of lines) {
      number++;
      if (line.trim()) yield* lineItems(line, number);
    }
  }
  if (partialLine.trim()) yield* lineItems(partialLine, number + 1);
}

/** Any number of JSON values of any size. Each record is taken out of its list as soon as it is complete. */
export async function* streamedItems(texts: Texts): AsyncIterable<FeedItem> {
  const parser = new JSONParser({ separator: "", stringBufferSize: 1 << 16 });
  const ready: Iterable<FeedItem>[] = [];
  let depth = 0;
  let tokens = 0;
  let size = 0;
  parser.onToken = ({ token }) => {
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth++;
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
    if (depth > LIMITS.jsonDepth) throw new RangeError(`its JSON is nested more than ${LIMITS.jsonDepth} deep`);
    if (++tokens > MAX_TOKENS) throw new RangeError("it holds a record of too many values");
  };
  parser.onValue = ({ value, parent, stack }) => {
    const listed = stack.length === 1 || (stack.length === 2 && LISTS.includes(String(stack[1]?.key)));
    // KEV's entries stay in their list, as they are read together with its date.
    if (listed && Array.isArray(parent) && !isKevEntry(value)) ready.push(recordItems(parent.pop()));
    else if (stack.length === 0) ready.push(itemsIn(value));
    else return;
    tokens = 0;
    size = 0;
  };
  const feed = function* (text: string): Iterable<FeedItem> {
    let failure: unknown;
    try {
      size += text.length;
      parser.write(text);
    } catch (error) {
      failure = error instanceof RangeError ? error : new Error(`it is not valid JSON (${messageOf(error)})`);
    }
    for (const items of ready.splice(0)) yield* items;
    if (failure) throw failure;
    if (size > LIMITS.record) throw new Error(TOO_LARGE);
  };
  for await (const text of texts) for (const slice of slicesOf(text)) yield* feed(slice);
  if (depth > 0) throw new Error("its JSON ends early; the file may be cut short");
}

/** Short pieces that never split a surrogate pair. */
export function* slicesOf(text: string): Iterable<string> {
  let start = 0;
  while (start < text.length) {
    let end = start + (1 << 16);
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    yield text.slice(start, end);
    start = end;
  }
}
