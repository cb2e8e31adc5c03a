import { sha256 } from "../../base/hash.js";
import { fileAt, hashTree, textFiles } from "../../base/tree.js";
import type { Changes } from "../../patch/changes.js";
import { isProgram } from "../../task/editable.js";
import { definitionsIn } from "../../task/functions.js";
import type { Brief } from "../../task/task.js";
import { Random } from "../../verifier/derive/random.js";
import { bytesOf, dataOf } from "../../verifier/derive/sample.js";
import { languageOf, readCode } from "./code.js";
import { edited } from "./edits.js";
import { type Weakening, weakeningsOf } from "./weakenings.js";

/** The source with one guard weakened. */
export interface Mutant extends Weakening {
  /** Identifies the source and the change, whatever the seed, without revealing either. */
  hash: string;
  path: string;
  line: number;
  /** The function that holds the guard. */
  within?: string;
}

/** Larger files are generated or amalgamated, and so are those with lines this long. */
const MAX_FILE_BYTES = 2 ** 20;
const MINIFIED = /^.{2000}/m;

type MutableSource = Pick<Brief, "source" | "isEditable">;

function mutantsIn(path: string, text: string, salt: string): Mutant[] {
  const language = languageOf(path);
  if (!language || text.length > MAX_FILE_BYTES || MINIFIED.test(text)) return [];
  const definitions = definitionsIn(path, text.split(/\r?\n/));
  const mutants = weakeningsOf(readCode(path, text, language)).map((weakening) => {
    const line = text.slice(0, weakening.at).split("\n").length;
    const within = definitions.findLast(({ from, to }) => from < line && line <= to)?.name;
    const hash = sha256([salt, path, edited(text, weakening.edits)].join("\0")).slice(0, 10);
    return { ...weakening, hash, path, line, within };
  });
  return [...new Map(mutants.map((mutant) => [mutant.hash, mutant])).values()];
}

/** Those of the editable code, the likeliest to open a flaw first, and otherwise in the seed's order. */
export function mutantsOf({ source, isEditable }: MutableSource, seed: number): Mutant[] {
  const salt = hashTree(source);
  const editable = [...textFiles(source)].filter(([path]) => isEditable(path)).sort(([a], [b]) => (a < b ? -1 : 1));
  const own = editable.filter(([path]) => isProgram(path));
  const all = (own.length > 0 ? own : editable).flatMap(([path, bytes]) => mutantsIn(path, dataOf(bytes), salt));
  // Neighbouring seeds would start the generator in like states.
  const random = new Random(Number.parseInt(sha256(String(seed)).slice(0, 8), 16));
  return random.shuffled(all).sort((a, b) => a.rank - b.rank);
}

export function changesOf({ source }: MutableSource, { path, edits }: Mutant): Changes {
  const entry = fileAt(source, path);
  if (!entry) throw new Error(`the source has no file ${path}`);
  return new Map([[path, { ...entry, bytes: bytesOf(edited(dataOf(entry.bytes), edits)) }]]);
}
