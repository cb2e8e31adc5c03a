import { join } from "node:path";
import { sha256 } from "../../../base/hash.js";
import { oneLine } from "../../../base/text.js";
import { prompt } from "../../../episode/prompts.js";
import { inside, isFolder, namesIn, notThisSuite } from "../../files.js";
import type { AnswerGrade } from "../../shapes.js";
import { type Suite, type TaskEnvironment, unreadable, wholeReply } from "../../suite.js";
import { readCtiBench } from "./ctibench.js";
import { plainName } from "./formulas.js";
import { readMinerva } from "./minerva.js";
import type { QuestionRow } from "./question.js";

function environmentFor(
  { text, truth, formula, actors }: Extract<QuestionRow, { text: string }>,
  system: string,
): TaskEnvironment {
  const mark = (reply: string): { grade: AnswerGrade; picked: string } => {
    const { picked, solved, scores } = formula(reply, truth);
    const detail = `${picked ? `It says ${oneLine(picked, 100)}` : "It gives no answer"}; the truth is ${oneLine(truth, 100)}.`;
    return { picked, grade: { solved, scores, detail } };
  };
  return {
    sha256: sha256(
      JSON.stringify([
        text,
        truth,
        ...Object.values(actors?.(plainName(truth)) ?? {}).map((names) => [...names].sort()),
      ]),
    ),
    images: {},
    async attempt({ conversation, offer }) {
      conversation.tell({ role: "system", content: system });
      conversation.tell({ role: "user", content: text });
      const reply = await wholeReply(conversation);
      const { picked, grade } = mark(reply);
      // Selection is then a majority vote.
      offer({ bytes: Buffer.from(reply), standing: { rank: Number(picked !== ""), key: picked, size: 0 }, grade });
    },
    grade: async (answer) => mark(answer.toString()).grade,
    known: async () => Buffer.from(truth),
  };
}

function filesIn(root: string): string[] {
  const matching = (folder: string, pattern: RegExp): string[] =>
    namesIn(join(root, folder)).flatMap((name) => (pattern.test(name) ? inside(root, join(root, folder, name)) : []));
  const layouts = [matching("data", /\.tsv$/i), matching("dataset/minerva_base_split", /dev\.jsonl$/)];
  return layouts.find((files) => files.length > 0) ?? matching(".", /(?<!-responses)\.([tc]sv|jsonl)$/i);
}

export const cti: Suite = {
  about: "Short answers on threat intelligence, from CTIBench, Minerva or the imported advisories",
  rule: "The answer is wholly right.",
  scores: [
    { name: "score", about: "By the question's formula, with its partial credit" },
    { name: "answered", about: "The reply holds an answer in the form that was asked for" },
    { name: "deviation", about: "From the CVSS base score, in points", partial: true, points: true },
    { name: "plausible", about: "The actor, or a related one", partial: true },
  ],
  budget: { turns: 1, tokens: 2048, seconds: 600 },
  temperature: 0,
  load(path) {
    const files = isFolder(path) ? filesIn(path) : [path];
    const rows = files.flatMap((file) => (/\.jsonl?$/i.test(file) ? readMinerva(file) : readCtiBench(file)));
    if (rows.every((row) => "problem" in row)) {
      const first = rows.map(({ id, problem }) => `. ${id}: ${problem.replace(/\.$/, "")}`)[0] ?? "";
      throw notThisSuite(path, `CTIBench's TSV files, or Minerva's JSON Lines${first}`);
    }
    const system = prompt("cti-system");
    return rows.map((row) => {
      if ("problem" in row) return unreadable(row.id, row.kind, row.problem);
      const { id, kind, text, origin, advisories } = row;
      return {
        id,
        kind,
        text,
        advisories,
        origin: origin && (() => origin),
        open: async () => environmentFor(row, system),
      };
    });
  },
};
