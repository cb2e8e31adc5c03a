import { interleave } from "./random.js";
import type { Find, InputGenerator, Search, Try } from "./search.js";

/** A project keeps broken inputs too, and old code may accept one that a fix refuses. */
const BROKEN =
  /invalid|bad|fail|err|crash|malform|corrupt|broken|trunc|overflow|wrong|illegal|evil|neg|cve|poc|bug|issue|fuzz|regress|secur/i;
const MAX_FILES = 40;
const MAX_LITERALS = 80;
const FROM_TESTS = "the tests' string";
const SHUFFLES = 3;

/** Being accepted means something only if the same bytes in another order are refused. */
function* hasSyntax(data: string, { random }: Search): InputGenerator<boolean> {
  for (let round = 0; round < SHUFFLES; round++) {
    if ((yield { data: random.shuffled([...data]).join(""), how: "shuffled" }).result !== "refused") return false;
  }
  return true;
}

/** Tries the project's own data and the strings of its tests, and marks those that are known to be valid. */
export function* seeds(search: Search): InputGenerator {
  const { files, literals } = search.material;
  const tries = interleave([
    files
      .slice(0, MAX_FILES)
      .map(({ path, data, fitting }) => ({ data, how: `the project's ${path}`, fitting, broken: BROKEN.test(path) })),
    literals.slice(0, MAX_LITERALS).map((data) => ({ data, how: FROM_TESTS, fitting: false, broken: data.length < 6 })),
  ]);
  let validCount = 0;
  let unprovenCount = 0;
  for (const { data, how, fitting, broken } of tries) {
    const find: Find = yield { data, how, origin: "project" };
    if (find.result !== "accepted" || broken) continue;
    // Stop testing for syntax once the harness seems to accept anything.
    const valid = fitting || (unprovenCount < 4 + 2 * validCount && (yield* hasSyntax(data, search)));
    if (valid) {
      // A string in a test may be a module's name or a title that merely happens to be accepted.
      Object.assign(find, { how, origin: "project", standing: how === FROM_TESTS ? "gentle" : "valid" });
      validCount++;
    } else {
      unprovenCount++;
    }
  }
}

/** A fix may remove the very feature that the flaw lies in, so an input that uses its words is not known to be valid. */
export function distrustRelatedInputs({ finds, neededWords, material }: Search): void {
  const samples = material.files.map(({ data }) => data);
  const isSyntax = (word: string): boolean => samples.filter((data) => data.includes(word)).length > samples.length / 2;
  const words = [...neededWords].filter((word) => word.length > 2 && !isSyntax(word));
  for (const find of finds) {
    if (find.standing === "valid" && words.some((word) => find.data.includes(word))) find.standing = "gentle";
  }
}

export function* listed(how: string, inputs: string[], origin?: Try["origin"]): InputGenerator {
  for (const data of inputs) yield { data, how, origin };
}
