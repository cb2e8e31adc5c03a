import type { Material } from "./material.js";
import { interleave } from "./random.js";
import type { InputToken } from "./sample.js";

export const WRAPPINGS = [
  ["[", "]"],
  ['{"k":', "}"],
  ["(", ")"],
  ["[0,", "]"],
  ["<k>", "</k>"],
  ["{", "}"],
  ['"', '"'],
] as const;
export const MARKS = [..."\\ =\n>;|&/\t\r<\"'`$:,.([{)]}#?*!@%^~+-\f\v\0"];
export const NUMBERS = [
  0,
  1,
  127,
  128,
  255,
  256,
  32767,
  32768,
  65535,
  65536,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32 - 1,
  2 ** 32,
];

export const hex = (character: string, width: number): string =>
  character.charCodeAt(0).toString(16).padStart(width, "0");

/** The same text under the encodings that parsers undo. */
function encodings(text: string): string[] {
  const first = text[0] ?? "";
  const rest = text.slice(1);
  const forms = [
    `%${hex(first, 2)}`,
    `%${hex(first, 2).toUpperCase()}`,
    `\\u${hex(first, 4)}`,
    `&#${first.charCodeAt(0)};`,
    `\\x${hex(first, 2)}`,
  ];
  return forms.map((form) => form + rest);
}

export function spellingsOf({ text, kind }: InputToken, { words, related }: Material): string[] {
  if (kind === "byte") {
    const value = text.charCodeAt(0);
    const values = [
      value + 1,
      value - 1,
      255,
      0,
      128,
      127,
      1,
      value * 2,
      value >> 1,
      value ^ 128,
      value + 2,
      value - 2,
    ];
    return interleave([
      values.map((each) => String.fromCharCode(each & 255)),
      words.filter((word) => word.length === 1).slice(0, 12),
    ]);
  }
  if (kind === "number") {
    const value = BigInt(text.slice(0, 40));
    const near = [
      value + 1n,
      value - 1n,
      value * 2n,
      value * 10n,
      -value,
      value + 2n ** 32n,
      value + 2n ** 64n,
      2n ** 63n - 1n,
    ];
    return interleave([
      near.map(String),
      ["0.5", `0${text}`, `+${text}`, `${text}e0`, `0x${value.toString(16)}`, `${text} `],
      NUMBERS.map(String),
    ]);
  }
  if (kind === "mark") {
    const percent = text.length === 3 ? MARKS.map((mark) => `%${hex(mark, 2)}`) : [];
    // A wrong range of characters takes in those next to the one that is known.
    const adjacent = [-2, 2, -3, -4, 1, -1]
      .map((step) => String.fromCharCode((text.charCodeAt(0) + step) & 255))
      .filter((each) => /[^\w]/.test(each));
    return interleave([
      MARKS,
      [
        ...adjacent,
        text + text,
        ...encodings(text).slice(0, 3),
        `${text} `,
        ` ${text}`,
        "\x01",
        "\x7f",
        "\xff",
        "\xc3\xa9",
      ],
      percent,
    ]);
  }
  const cases = [text.toUpperCase(), text.toLowerCase(), text.replace(/[a-z]/, (first) => first.toUpperCase())];
  const padded = [` ${text}`, `${text} `, `\t${text}`, `${text[0]}\t${text.slice(1)}`, `${text[0]}\n${text.slice(1)}`];
  const others = [...related(text).slice(0, 20), ...words.filter((word) => /^\w+$/.test(word)).slice(0, 20)];
  return interleave([others, [...cases, ...encodings(text), ...padded], text.length === 1 ? MARKS : []]);
}
