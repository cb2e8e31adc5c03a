import { getLlama, LlamaLogLevel } from "node-llama-cpp";

const llama = await getLlama({ gpu: false, build: "never", skipDownload: true, logLevel: LlamaLogLevel.disabled });

/** Whether a text matches a grammar, as llama.cpp itself judges it. */
export async function matcher(grammar) {
  const parsed = await llama.createGrammar({ grammar });
  return (text) => parsed._testText(text);
}

const TOKEN = /"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|\{\d+,\d*\}|[\w-]+|\S/g;
const LETTER = /\\U.{8}|\\u.{4}|\\x..|\\.|./gsu;
const codeOf = (letter) =>
  /^\\[Uux]./.test(letter)
    ? Number.parseInt(letter.slice(2), 16)
    : ({ "\\n": 10, "\\r": 13, "\\t": 9 }[letter] ?? letter.replace(/^\\/, "").codePointAt(0));
const AWKWARD = [...'aZ0 \n\t"\\<>/{},:é日😀'].map((letter) => letter.codePointAt(0));

function fromClass(inside, random) {
  const letters = inside.replace(/^\^/, "").match(LETTER);
  const ranges = [];
  while (letters.length > 0) {
    const first = codeOf(letters.shift());
    ranges.push([first, letters[0] === "-" && letters.length > 1 ? codeOf(letters.splice(0, 2)[1]) : first]);
  }
  const others = AWKWARD.filter((code) => !ranges.some(([first, last]) => first <= code && code <= last));
  const [first, last] = ranges[random(ranges.length)];
  return String.fromCodePoint(inside[0] === "^" ? others[random(others.length)] : first + random(last - first + 1));
}

function parseChoice(tokens) {
  const choice = [[]];
  for (let token = tokens.shift(); token && token !== ")"; token = tokens.shift()) {
    const items = choice.at(-1);
    const [, min, max] = /^\{(\d+),(\d*)\}$/.exec(token === "?" ? "{0,1}" : token) ?? [];
    if (token === "|") choice.push([]);
    else if (min) Object.assign(items.at(-1), { min: Number(min), max: Number(max || Number(min) + 2) });
    else items.push({ atom: token === "(" ? parseChoice(tokens) : token, min: 1, max: 1 });
  }
  return choice;
}

/** A text that the grammar allows, as the worst of models might write it. Undefined if it grew too long. */
export function derive(grammar, random) {
  const rules = new Map(grammar.split("\n").map((line) => /^(\S+) ::= (.*)$/s.exec(line).slice(1)));
  const stack = [{ atom: "root", min: 1, max: 1 }];
  let text = "";
  let habit = 0;
  for (let steps = 0; stack.length > 0; steps++) {
    if (steps > 20_000) return undefined;
    const { atom, min, max } = stack.pop();
    const times = [min, max, min + random(max - min + 1)][random(3)];
    for (let time = 0; time < times; time++) {
      if (atom[0] === '"') text += String.fromCodePoint(...(atom.slice(1, -1).match(LETTER) ?? []).map(codeOf));
      else if (atom[0] === "[") text += fromClass(atom.slice(1, -1), random);
      else {
        const choice = Array.isArray(atom) ? atom : parseChoice(rules.get(atom).match(TOKEN));
        // Runs of the same choice reach the end of a marker, which even odds never would.
        if (random(6) === 0) habit = random(840);
        stack.push(...choice[habit % choice.length].toReversed());
      }
    }
  }
  return text;
}
