const assert = require("node:assert");

it("loads its dependency", () => assert.equal(typeof require("mkdirp"), "function"));
it("already fails", () => assert.fail());
