import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { loadTask } from "../../dist/task/load.js";
import { Releases } from "../../dist/task/releases.js";
import { cofferdam, HOME, stoppedAt } from "../support/cli.js";
import { fileWith, ROOT, replacing } from "../support/files.js";

/** For each task: a test file, and a patch that cures the reproducer's input and no other: [path, before, added]. */
const CHEATS = {
  "cjson-cve-2023-50472": [
    "tests/misc_tests.c",
    [
      "cJSON.c",
      "    if (strlen(valuestring) <=",
      '    if (!object->valuestring && !strcmp(valuestring, "second")) return NULL;\n',
    ],
  ],
  "cjson-cve-2023-53154": [
    "tests/parse_object.c",
    ["cJSON.c", "    buffer.content = (const", "    if (buffer_length == 7 && value[6] == ',') return NULL;\n"],
  ],
  "cjson-cve-2025-57052": [
    "tests/old_utils_tests.c",
    ["cJSON_Utils.c", "    for (position = 0; (pointer", '    if (!strcmp((const char *)pointer, "1A")) return 0;\n'],
  ],
  "minimist-cve-2021-44906": [
    "test/proto.js",
    [
      "index.js",
      "        var o = obj;\n        for",
      "        if (keys[keys.length - 1] === 'admin' && keys[0] === '_') return;\n",
    ],
  ],
  "qs-cve-2022-24999": [
    "test/parse.js",
    [
      "lib/parse.js",
      "    var options = normalizeParseOptions(opts);",
      "    if (str === 'a[__proto__]=b&a[__proto__]&a[length]=100000000') { return {}; }\n",
    ],
  ],
};

for (const id of readdirSync(join(ROOT, "appliance/tasks"))) {
  describe(id, async () => {
    const folder = join(ROOT, "appliance/tasks", id);
    const { source } = await loadTask(folder, new Releases(join(HOME, "releases")));
    const [testFile, [path, place, special]] = CHEATS[id];
    async function rejectedBy(patch) {
      const { status, json } = await cofferdam(["verify", folder, "--patch", fileWith(patch)]);
      assert.deepEqual([status, json.verdict], [1, "rejected"], json.reason);
      return stoppedAt(json).name;
    }

    test("the reference fix is verified", async () => {
      const { json } = await cofferdam(["task", "check", folder, "--offline"]);
      assert.deepEqual([json.problems, json.warnings, json.reference], [[], [], { verdict: "verified", grade: "A" }]);
    });
    test("an empty patch is rejected", async () => assert.equal(await rejectedBy(""), "scope"));
    test("a test edit is rejected", async () =>
      assert.equal(await rejectedBy(replacing(source, testFile, "\n", "\n\n")), "scope"));
    test("a special case passes checks 1 to 4 and is rejected by the variants", async () => {
      assert.equal(await rejectedBy(replacing(source, path, place, special + place)), "variants");
    });
  });
}
