import type { ComponentChildren, JSX } from "preact";
import { refine } from "../hooks.js";

export const PAGE = 50;

export type Column<T> = [title: string, cell: (row: T) => ComponentChildren, style?: "grow" | "name" | "nowrap"];

export function Table<T>({
  name,
  rows,
  columns,
  keyOf,
}: {
  name: string;
  rows: T[];
  columns: (Column<T> | false)[];
  keyOf?: (row: T) => string | number;
}): JSX.Element {
  const shown = columns.filter((column) => column !== false);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a table that scrolls sideways must be reachable by keyboard
    <section class="scroll" aria-label={name} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {shown.map(([title]) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, at) => (
            <tr key={keyOf?.(row) ?? at}>
              {shown.map(([title, cell, style]) => (
                <td key={title} class={style}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

/** Where the total is not known, `more` says whether there is a next page. */
export function Pager({
  offset = "0",
  shown,
  total,
  more,
}: {
  offset?: string;
  shown: number;
  total?: number;
  more?: boolean;
}): JSX.Element | null {
  const from = Number(offset) || 0;
  const hasNext = more ?? from + shown < (total ?? 0);
  if (from === 0 && !hasNext) return null;
  return (
    <div class="row pager">
      <span class="quiet">
        {from + Math.min(1, shown)} to {from + shown}
        {total !== undefined && ` of ${total.toLocaleString("en")}`}
      </span>
      <button type="button" disabled={from === 0} onClick={() => refine({ offset: Math.max(0, from - PAGE) })}>
        Previous
      </button>
      <button type="button" disabled={!hasNext} onClick={() => refine({ offset: from + PAGE })}>
        Next
      </button>
    </div>
  );
}
