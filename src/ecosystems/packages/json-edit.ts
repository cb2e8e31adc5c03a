import { isDeepStrictEqual } from "node:util";
import { lineEndOf, type Span } from "./draft.js";

interface Member {
  key: string;
  /** The white space before the key, and then the key as far as its value. */
  gap: string;
  head: string;
  value: Node;
}
interface Node extends Span {
  members?: Member[];
}

/** Where each value of valid JSON lies. */
function outline(text: string): Node {
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
  const next = (): RegExpExecArray => token.exec(text) as RegExpExecArray;
  const value = (first: RegExpExecArray): Node => {
    const members: Member[] = [];
    if (first[0] === "[") for (let item = next(); item[0] !== "]"; item = next()) value(item);
    for (let from = token.lastIndex; first[0] === "{"; from = token.lastIndex) {
      const key = next();
      if (key[0] === "}") break;
      if (key[0] === ",") continue;
      next();
      const node = value(next());
      const [gap, head] = [text.slice(from, key.index), text.slice(key.index, node.start)];
      members.push({ key: JSON.parse(key[0]) as string, gap, head, value: node });
    }
    return { start: first.index, end: token.lastIndex, members: first[0] === "{" ? members : undefined };
  };
  return value(next());
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The text of `wanted`, spelt as `text` is wherever they agree. A new key follows the one before it in `wanted`. */
export function respelt(text: string, wanted: unknown): string {
  const root = outline(text);
  const step = root.members?.[0]?.gap.split("\n").at(-1) ?? "  ";
  const render = (node: Node | undefined, value: unknown, gap: string): string => {
    const old = node && text.slice(node.start, node.end);
    if (old && isDeepStrictEqual(JSON.parse(old), value)) return old;
    const last = node?.members?.at(-1);
    if (!node?.members || !last || !isObject(value))
      return JSON.stringify(value, null, gap.includes("\n") ? step : "").replaceAll("\n", gap);
    const known = new Set(node.members.map(({ key }) => key));
    const added = new Map<string | undefined, string[]>();
    const colon = last.head.slice(last.head.lastIndexOf('"') + 1);
    let before: string | undefined;
    for (const [key, item] of Object.entries(value)) {
      if (known.has(key)) before = key;
      else {
        const member = last.gap + JSON.stringify(key) + colon + render(undefined, item, last.gap);
        added.set(before, [...(added.get(before) ?? []), member]);
      }
    }
    const kept = node.members
      .filter(({ key }) => Object.hasOwn(value, key))
      .flatMap((old) => [
        old.gap + old.head + render(old.value, value[old.key], old.gap),
        ...(added.get(old.key) ?? []),
      ]);
    const members = [...(added.get(undefined) ?? []), ...kept];
    return members.length > 0 ? `{${members.join(",")}${text.slice(last.value.end, node.end)}` : "{}";
  };
  return (
    text.slice(0, root.start) + render(root, JSON.parse(JSON.stringify(wanted)), lineEndOf(text)) + text.slice(root.end)
  );
}
