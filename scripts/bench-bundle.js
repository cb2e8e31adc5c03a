// `npm run bench:bundle [-- GIB]`: the 32b recipe, with a stand-in for its weights, beside cp, sha256sum and sync.
// The stand-in is the default model with random bytes after it. It needs three times the bundle's size of free disk.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import {
  appendFileSync,
  copyFileSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { App } from "../dist/cli/app.js";
import { readCards } from "../dist/model/storage/cards.js";
import { PrivateEngine } from "../dist/sandbox/private-engine.js";
import { report } from "./bench/report.js";

const BARS = { ratio: 1.25, megabytes: 256 };
const gibibytes = Number(process.argv[2] ?? readCards().find(({ id }) => id === "qwen2.5-coder-32b")?.downloadGiB);
const main = join(import.meta.dirname, "../dist/cli/main.js");
const app = new App(process.env, new AbortController().signal);
const scratch = mkdtempSync(join(app.home, "bench-"));

/** @type {(pid: number | string) => number} The largest peak of resident memory in a tree of processes. */
function peakBytes(pid) {
  try {
    const own = 1024 * Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    return Math.max(own, ...children.map(peakBytes));
  } catch {
    return 0;
  }
}

/** @type {(script: string) => Promise<{ seconds: number, megabytes: number, loading: number }>} */
async function timed(script) {
  const started = performance.now();
  const env = { ...process.env, NODE: process.execPath, MAIN: main };
  const child = spawn("sh", ["-ec", `cofferdam() { "$NODE" "$MAIN" "$@"; }; ${script}; sync -f .`], {
    cwd: scratch,
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  let peak = 0;
  let loading = 0;
  let since = 0;
  let said = "";
  child.stderr.on("data", (text) => {
    loading += since && performance.now() - since;
    since = String(text).startsWith("  loading") ? performance.now() : 0;
    said += text;
  });
  const watch = setInterval(() => (peak = Math.max(peak, peakBytes(child.pid ?? 0))), 100);
  const [status] = await once(child, "close");
  clearInterval(watch);
  if (status !== 0) throw new Error(`${script} failed:\n${said}`);
  return { seconds: (performance.now() - started) / 1000, megabytes: peak / 1e6, loading: loading / 1000 };
}

const engine = new PrivateEngine(join(scratch, "engine"));
try {
  const weights = join(scratch, "stand-in.gguf");
  copyFileSync(app.modelStore.files(app.modelStore.defaultId() ?? "").path, weights);
  for (const noise = randomBytes(2 ** 26); statSync(weights).size < gibibytes * 2 ** 30; )
    appendFileSync(weights, noise);
  writeFileSync(join(scratch, "warm.yaml"), "extends: 32b\nmodels: []\nfeeds: []\n");
  writeFileSync(join(scratch, "32b.yaml"), "extends: 32b\nmodels: [stand-in.gguf]\nfeeds: []\n");
  // Downloads and the engine's export of its images happen once in a home.
  const first = await timed(
    "cofferdam bundle keygen --out .; cofferdam bundle build warm.yaml --key bundle-key.pem --out warm; rm -r warm",
  );

  const build = await timed("cofferdam bundle build 32b.yaml --key bundle-key.pem --out bundle");
  rmSync(weights);
  const bytes = readdirSync(join(scratch, "bundle")).reduce(
    (sum, name) => sum + statSync(join(scratch, "bundle", name)).size,
    0,
  );
  const copy = await timed("cp -r --reflink=never bundle copy");
  rmSync(join(scratch, "copy"), { recursive: true });
  const hash = await timed("sha256sum bundle/*");
  const verify = await timed("cofferdam bundle verify bundle --trust bundle-key.pub");
  const { address } = await engine.start();
  const install = await timed(
    `sh bundle/install.sh --trust bundle-key.pub --prefix site --engine ${address} --foreground --cpu --no-self-test`,
  );

  const both = copy.seconds + hash.seconds;
  /** @type {[name: string, ours: typeof build, theirs: number][]} */
  const rows = [
    ["build", build, both],
    ["verify", verify, hash.seconds],
    ["install, into an empty engine", install, both],
  ];
  report(`A bundle of ${(bytes / 2 ** 30).toFixed(1)} GiB`, {
    table: [
      ["step", "seconds", "the system's tools, s", "ratio", "peak MB"],
      ...rows.map(([name, { seconds, megabytes }, theirs]) => [
        name,
        seconds.toFixed(0),
        theirs.toFixed(0),
        (seconds / theirs).toFixed(2),
        megabytes.toFixed(0),
      ]),
      ["of that, the engine loading images", install.loading.toFixed(0), "", "", ""],
      ["a build without the weights, before these", first.seconds.toFixed(0), "", "", first.megabytes.toFixed(0)],
    ],
    misses: rows.flatMap(([name, { seconds, megabytes }, theirs]) => [
      ...(seconds / theirs > BARS.ratio ? [`${name} takes more than ${BARS.ratio} times as long`] : []),
      ...(megabytes >= BARS.megabytes ? [`${name} takes ${BARS.megabytes} MB or more`] : []),
    ]),
  });
} finally {
  await engine.stop();
  await timed("umount engine/engine/storage/overlay || true");
  await app.close();
  rmSync(scratch, { recursive: true, force: true });
}
