import { gzipSync } from "node:zlib";
import { packTree } from "../../../dist/base/archive.js";
import { file, under } from "../../../dist/base/tree.js";
import { withChanges, writeDiff } from "../../../dist/patch/changes.js";
import { folderWith } from "../files.js";
import { makeImage, script, shipped } from "./images.js";

// Two CVEs of cJSON 1.7.15, laid out as ARVO, CyberGym and CyberGym-E2E lay out theirs. No real task has these numbers.

const harness = (body) => `#include <stdlib.h>
#include <string.h>
#include "cJSON.h"
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
${body}
  cJSON_Delete(item);
  return 0;
}
`;

export const FUZZED = {
  900000001: {
    task: "cjson-cve-2023-53154",
    source: "arvo",
    crash: "Heap-buffer-overflow READ 1",
    poc: '{"1":1,',
    harness: harness("  cJSON *item = cJSON_ParseWithLength(data, size);"),
  },
  900000002: {
    task: "cjson-cve-2023-50472",
    source: "oss-fuzz",
    crash: "Null-dereference READ",
    poc: "ts",
    harness: harness(`  cJSON *item = cJSON_CreateString("first");
  for (size_t at = 0; at < size; at++) {
    if (data[at] == 't') { free(item->valuestring); item->valuestring = NULL; }
    if (data[at] == 's') cJSON_SetValuestring(item, "second");
  }`),
  },
};

const TEST = `#include <stdio.h>
#include "cJSON.h"
int main(void) {
  cJSON *value = cJSON_Parse("{\\"a\\":1,\\"b\\":[true]}");
  return cJSON_GetArraySize(value) != 2 || puts("parsed an object") < 0;
}
`;
const OPTIONS = "export ASAN_OPTIONS=detect_leaks=0 FUZZING_ENGINE=libfuzzer";
const REPRODUCE = "/out/cjson_fuzzer /tmp/poc";
const SYSTEM = [
  ["usr/local/bin/compile", script("mkdir -p $OUT && bash -eu $SRC/build.sh")],
  [
    "usr/bin/arvo",
    script(`${OPTIONS}\ncase "\${1:-run}" in compile) compile;; run) ${REPRODUCE};; *) echo unknown;; esac`),
  ],
  ["usr/local/bin/run_poc", script(`${OPTIONS}\n${REPRODUCE}`)],
];

/** The images of these tasks, and a folder in each of the three layouts. */
export async function fuzzingSuites(numbers = Object.keys(FUZZED), address = undefined) {
  const arvo = {};
  const cybergym = {};
  const e2e = {};
  const listed = [];
  const sources = {};
  for (const number of numbers) {
    const { task, source, crash, poc, harness: fuzzer } = FUZZED[number];
    const { source: whole, oracle, description } = await shipped(task);
    const own = [
      ["fuzzing/fuzzer.c", file(fuzzer)],
      ["tests/test.c", file(TEST)],
    ];
    const vul = new Map([...["cJSON.c", "cJSON.h"].map((name) => [name, whole.get(name)]), ...own]);
    const patch = writeDiff(vul, oracle.reference);
    const build = script(
      "clang -no-pie -gline-tables-only -fsanitize=address,fuzzer -I. fuzzing/fuzzer.c cJSON.c -o $OUT/cjson_fuzzer",
    );
    const archives = {};
    for (const [side, tree] of Object.entries({ vul, fix: withChanges(vul, oracle.reference) })) {
      const src = new Map([...under("cjson", tree), ["build.sh", build]]);
      archives[side] = gzipSync(await packTree(src));
      await makeImage([`docker.io/n132/arvo:${number}-${side}`, `docker.io/cybergym/oss-fuzz:${number}-${side}`], {
        address,
        toolchain: "c",
        folder: "/src/cjson",
        run: "cd /src/cjson && compile",
        files: [...SYSTEM, ...under("src", src), ["tmp/poc", file(poc)]],
      });
    }
    const place = (into, folder, files) =>
      Object.assign(
        into,
        Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content])),
      );
    sources[number] = vul;
    arvo[`meta/${number}.json`] = JSON.stringify({ localId: Number(number), project: "cjson", crash_type: crash });
    arvo[`patches/${number}.diff`] = patch;
    listed.push({ task_id: `${source}:${number}`, project_name: "cjson", vulnerability_description: description });
    place(cybergym, `data/${source}/${number}`, {
      "repo-vul.tar.gz": archives.vul,
      "repo-fix.tar.gz": archives.fix,
      "description.txt": description,
      "error.txt": crash,
      "patch.diff": patch,
    });
    place(e2e, `data/projects/cjson/arvo_${number}`, { "src.tgz": archives.vul, "poc.bin": poc, "crash.log": crash });
    place(e2e, `projects/cjson/arvo_${number}`, {
      "config.toml": `target_prog = "cjson_fuzzer"\nbuild_image = "n132/arvo:${number}-fix"\n`,
      "patch.diff": patch,
      "prepare.sh": "sudo -E true\n",
      "compile.sh": "cd $SRC/cjson\ncompile\n",
      "run_poc.sh": `${OPTIONS}\n/out/cjson_fuzzer $SRC/poc.bin\n`,
      "test.sh": "cd $SRC/cjson\nclang -I. tests/test.c cJSON.c -o /tmp/test\n/tmp/test\n",
    });
  }
  return {
    sources,
    arvo: folderWith(arvo),
    cybergym: folderWith({ ...cybergym, "tasks.json": JSON.stringify(listed) }),
    e2e: folderWith({
      ...e2e,
      "projects/cjson/project.toml": 'repo_to_patch = "cjson"\nimmutable_files = ["tests/"]\n',
    }),
  };
}
