const assert = require("node:assert");

it("loads its dependency", () => {
  for (const name of ["mkdirp", "minimist"]) assert.equal(typeof require(name), "function");
});
it("already fails", () => assert.fail());
