const assert = require("node:assert");
const { test } = require("node:test");

test("loads its dependency", () => {
  for (const name of ["mkdirp", "minimist"]) assert.equal(typeof require(name), "function");
});
test("already fails", () => assert.fail());
