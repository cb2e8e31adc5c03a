type PickleValue = string | PickleValue[] | Map<PickleValue, PickleValue>;

/**
 * Reads a Python pickle of one dictionary from names to lists of names, which is how CTIBench stores aliases. It knows
 * no other instruction, and so can run nothing.
 */
export function readNameLists(bytes: Buffer): Map<string, string[]> {
  const stack: PickleValue[] = [];
  const memo: PickleValue[] = [];
  const marks: number[] = [];
  let at = 0;
  const take = (length: number): Buffer => {
    at += length;
    if (at > bytes.length) throw new Error("it is cut short");
    return bytes.subarray(at - length, at);
  };
  const number = (length: number): number => take(length).readUIntLE(0, length);
  const text = (length: number): string => take(length).toString();
  const add = (items: PickleValue[]): void => {
    const target = stack.at(-1);
    if (Array.isArray(target)) for (const item of items) target.push(item);
    else if (target instanceof Map)
      for (let key = 0; key < items.length; key += 2) target.set(items[key] ?? "", items[key + 1] ?? "");
  };
  const instructions: Record<string, () => unknown> = {
    "\x80": () => number(1),
    "\x95": () => text(8),
    "}": () => stack.push(new Map()),
    "]": () => stack.push([]),
    "(": () => marks.push(stack.length),
    "\x8c": () => stack.push(text(number(1))),
    X: () => stack.push(text(number(4))),
    "\x94": () => memo.push(stack.at(-1) ?? ""),
    h: () => stack.push(memo[number(1)] ?? ""),
    j: () => stack.push(memo[number(4)] ?? ""),
    a: () => add(stack.splice(-1)),
    s: () => add(stack.splice(-2)),
    e: () => add(stack.splice(marks.pop() ?? 0)),
    u: () => add(stack.splice(marks.pop() ?? 0)),
  };
  const next = (): string => String.fromCharCode(number(1));
  for (let code = next(); code !== "."; code = next()) {
    const instruction = instructions[code];
    if (!instruction) throw new Error("it holds more than names and lists");
    instruction();
  }
  const [top] = stack;
  if (!(top instanceof Map)) throw new Error("it is no dictionary");
  const names = (value: PickleValue): string[] => [value].flat().filter((name) => typeof name === "string");
  return new Map([...top].map(([key, value]) => [names(key)[0] ?? "", names(value)]));
}
