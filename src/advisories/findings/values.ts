// Each scanner's releases differ in what they leave out, so a report is read value by value and not by one schema.

export function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce<unknown>(
    (inner, key) =>
      typeof inner === "object" && inner !== null && Object.hasOwn(inner, key) ? Reflect.get(inner, key) : undefined,
    value,
  );
}

/** A lone value counts as a list of one, since XML cannot tell them apart. */
export function listAt(value: unknown, ...keys: string[]): unknown[] {
  const found = at(value, ...keys);
  if (Array.isArray(found)) return found;
  return found === undefined || found === null || found === "" ? [] : [found];
}

export function textAt(value: unknown, ...keys: string[]): string | null {
  const found = at(value, ...keys);
  return (typeof found === "string" || typeof found === "number" ? String(found) : "") || null;
}

export const textsIn = (items: unknown[], ...keys: string[]): string[] =>
  items.flatMap((item) => textAt(item, ...keys) ?? []);

/** The values of a table whose keys are names or numbers. */
export function valuesAt(value: unknown, ...keys: string[]): unknown[] {
  const found = at(value, ...keys);
  return typeof found === "object" && found !== null ? Object.values(found) : [];
}
