test("loads its dependency", () => expect(require("minimist")(["--a"]).a).toBe(true));
test("already fails", () => expect(1).toBe(2));
