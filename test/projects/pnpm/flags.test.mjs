import optimist from "optimist";
import { expect, test } from "vitest";

test("loads its dependency", () => expect(optimist.parse(["--a"]).a).toBe(true));
test("already fails", () => expect(1).toBe(2));
