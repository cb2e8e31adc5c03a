const assert = require("node:assert");
const { test } = require("node:test");

test("loads its dependency", () => assert.equal(typeof require("mkdirp"), "function"));
test("already fails", () => assert.fail());
