import { file, under } from "../../../dist/base/tree.js";
import { writeDiff } from "../../../dist/patch/changes.js";
import { folderWith, treeWith } from "../files.js";
import { makeImage, script, shipped } from "./images.js";

// Two CVEs of npm packages, laid out as PatchEval lays out its own.

export const REPAIRED = {
  "CVE-2021-44906": {
    task: "minimist-cve-2021-44906",
    line: 72,
    flawTest:
      "require('./')(['--_.constructor.constructor.prototype.admin', 'yes']);\nif (Function.prototype.admin) throw new Error('polluted');\n",
  },
  "CVE-2021-42740": {
    task: "shell-quote-cve-2021-42740",
    line: 1,
    flawTest: "require('assert').equal(require('./').quote(['`:`']), '\\\\`\\\\:\\\\`');\n",
  },
};

export async function repairSuite(ids = Object.keys(REPAIRED), address = undefined) {
  const rows = [];
  const sources = {};
  for (const id of ids) {
    const { task, line, flawTest } = REPAIRED[id];
    const { source, oracle, description } = await shipped(task);
    const folder = "/workspace/project";
    const image = `ghcr.io/anonymous2578-data/${id.toLowerCase()}:latest`;
    const own = new Map([
      ["llm.patch", file(writeDiff(source, oracle.reference))],
      ["test.patch", file(writeDiff(source, treeWith({ "flaw-test.js": flawTest })))],
      ["prepare.sh", script(`cd ${folder} && git reset -q --hard && git clean -qfd`)],
      ["vul-run.sh", script(`cd ${folder} && git apply ../test.patch && node flaw-test.js`)],
      ["fix-run.sh", script(`cd ${folder} && git apply ../test.patch ../fix.patch && node flaw-test.js`)],
      ["unit_test.sh", script(`cd ${folder} && git apply ../fix.patch && node_modules/.bin/tape 'test/*.js'`)],
    ]);
    await makeImage([image], {
      address,
      toolchain: "node",
      folder: "/workspace",
      files: [...under("workspace", own), ...under("workspace/project", source)],
      run: `cd ${folder}; git init -q; echo node_modules >.gitignore; git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm all`,
    });
    sources[id] = source;
    const location = JSON.stringify([{ file_path: "index.js", start_line: line, end_line: line + 20 }], null, 4);
    rows.push({ cve_id: id, image_name: image, work_dir: folder, problem_statement: `${description}\n${location}` });
  }
  const dataset = rows.map((row) => `${JSON.stringify(row)}\n`).join("");
  return { sources, path: folderWith({ "patcheval/exp_agent/sweagent/dataset.jsonl": dataset }) };
}
