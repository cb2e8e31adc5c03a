import assert from "node:assert/strict";
import { cofferdam } from "../cli.js";
import { fileWith } from "../files.js";

export const evaluate = (args, env) => cofferdam(["eval", ...args.map(String)], env);

/** Every known answer solves its task, by our verifier too, and no empty one does. */
export async function assertSound(suite, path, total, ...flags) {
  const { status, json } = await evaluate(["check", suite, path, "--derive-seconds", 0, ...flags]);
  assert.deepEqual(
    json.tasks?.filter(({ reason }) => reason),
    [],
    JSON.stringify(json),
  );
  assert.deepEqual([status, json.known, json.empty], [0, { solved: total, of: total }, { solved: 0, of: total }]);
}

/** A run's summary, with the result of each task. */
export async function scored(args, env) {
  const { json, stderr } = await evaluate(args, env);
  assert.equal(json.errors, 0, stderr);
  return (await evaluate(["show", json.run], env)).json;
}

export const answersFile = (answers) =>
  fileWith(
    JSON.stringify(
      Object.entries(answers).map(([task, answer]) => ({
        task,
        answer: Buffer.from(answer).toString("base64"),
        encoding: "base64",
      })),
    ),
    "answers.json",
  );
