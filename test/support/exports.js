import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cofferdam } from "./cli.js";
import { folderWith } from "./files.js";

/** Runs `export` into a new folder. `rows("sft/train")` reads one of its files. */
export async function exported(args, env) {
  const out = join(folderWith(), "data");
  const result = await cofferdam(["export", "--out", out, ...args.map(String)], env);
  const rows = (name) => {
    const path = join(out, `${name}.jsonl`);
    return existsSync(path) ? readFileSync(path, "utf8").trimEnd().split("\n").map(JSON.parse) : [];
  };
  const aside = (reason) => result.json.setAside.flatMap((each) => (reason.test(each.reason) ? each.tasks : []));
  return { ...result, out, rows, aside };
}
