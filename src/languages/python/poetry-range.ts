function clauseOf(clause: string): string {
  const [, sign, version] = /^(\^|~(?!=)|)(\d[\w.*]*)$/.exec(clause) ?? [];
  if (!version) return clause === "*" ? ">=0" : clause;
  if (!sign) return `==${version}`;
  const numbers = version.split(".").map((part) => Number.parseInt(part, 10) || 0);
  const firstNonZero = numbers.findIndex((number) => number > 0);
  const caretPlace = firstNonZero < 0 ? numbers.length - 1 : firstNonZero;
  const raised = sign === "^" ? caretPlace : Math.min(1, numbers.length - 1);
  return `>=${version},<${[...numbers.slice(0, raised), (numbers[raised] ?? 0) + 1].join(".")}`;
}

/** Poetry's `^`, `~` and `||` as PEP 440 ranges, of which any one may hold. A PEP 440 range stays as it is. */
export function fromPoetryRange(range: string): string[] {
  const alternatives = range.split(/\|\|?/).map((part) => part.replace(/(?<=[<>=~^!]) +/g, "").trim());
  return alternatives.filter(Boolean).map((part) =>
    part
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(clauseOf)
      .join(","),
  );
}
