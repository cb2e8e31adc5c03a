// `npm run bench:appliance [-- RECORDS]`: the import of advisories, then lists and search with 10,000 cases beside them.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { report } from "./bench/report.js";
import { benchCases } from "./bench-appliance/cases.js";
import { benchImport } from "./bench-appliance/import.js";

const records = Number(process.argv[2] ?? 300_000);
const scratch = mkdtempSync(join(tmpdir(), "cofferdam-bench-"));
try {
  const home = join(scratch, "home");
  report("Advisories", await benchImport(home, scratch, records));
  report("Cases", await benchCases(home, records, join(scratch, "tenth.zip")));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
