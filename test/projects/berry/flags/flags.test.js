const assert = require("node:assert");
const { test } = require("node:test");

test("loads its dependency", () => assert.ok(require("minimist")(["--a"]).a));
test("already fails", () => assert.fail());
