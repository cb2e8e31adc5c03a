import { html, raw } from "hono/html";
import { sha256 } from "../../base/hash.js";
import { clip, printable } from "../../base/text.js";
import type { Estimate, EvalRun, TaskResult, Transcript } from "../shapes.js";
import { cutShort, duration, estimatesOf, spending, titleOf, withInterval } from "./figures.js";

type Html = ReturnType<typeof html>;

const STYLE = `body{font:15px/1.5 system-ui,sans-serif;color:#1b2329;background:#fff;max-width:64rem;margin:2rem auto;padding:0 1rem}
table{border-collapse:collapse;width:100%}th,td{border-top:1px solid #d5dbe0;padding:.35rem .8rem .35rem 0;text-align:left;vertical-align:top}
th,.figure{white-space:nowrap}pre{font-size:13px;white-space:pre-wrap;overflow-wrap:anywhere;background:#f4f6f7;padding:.75rem;margin:.2rem 0}
.track{fill:#eef2f4}.bar{fill:#7cc3ca}.range{stroke:#1b2329;stroke-width:2}.banner{text-align:center;font-weight:700;border:2px solid;padding:.2rem}`;
const POLICY = `default-src 'none'; style-src 'sha256-${Buffer.from(sha256(STYLE), "hex").toString("base64")}'`;
const WIDTH = 200;
/** Transcripts are left out past this, so that a browser can still open the report. */
const TRANSCRIPT_CHARACTERS = 20_000_000;

function bar({ value, interval: [low, high] }: Estimate): Html {
  const position = (share: number): string => (share * WIDTH).toFixed(1);
  const x = position(value);
  const from = position(low);
  const to = position(high);
  return html`<svg width="${WIDTH}" height="16" aria-hidden="true"><rect class="track" width="${WIDTH}" height="16"/><rect class="bar" width="${x}" height="16"/><path class="range" d="M${from} 4v8m0-4H${to}m0-4v8"/></svg>`;
}

const estimateRow = (name: string, estimate: Estimate & { points?: boolean }, about: string): Html =>
  html`<tr><th scope="row">${name}</th><td class="figure">${withInterval(estimate)}</td><td>${!estimate.points && bar(estimate)}</td><td>${about}</td></tr>`;

const transcript = ({ attempt, steps, grade, error }: Transcript): Html =>
  html`<details><summary>Attempt ${attempt}</summary>${steps.map(({ role, text }) => html`<b>${role}</b><pre>${clip(text, 20_000)}</pre>`)}<p>${error ?? grade?.detail}</p></details>`;

/** One page with no script and nothing to fetch. */
export function asReport(
  run: EvalRun,
  results: TaskResult[],
  transcripts: (task: string) => Transcript[],
  classification: string,
): string {
  const banner = classification && html`<p class="banner">${classification}</p>`;
  let charactersLeft = TRANSCRIPT_CHARACTERS;
  const rows = results.map(({ task, outcome, passes, detail, tokens, seconds }) => {
    const attempts = charactersLeft > 0 ? transcripts(task).map(transcript) : [];
    charactersLeft -= attempts.join("").length;
    return html`<tr><th scope="row">${task}</th><td>${outcome}</td><td>${passes}</td><td>${tokens}</td><td class="figure">${duration(seconds)}</td><td>${detail}${attempts}</td></tr>`;
  });
  const page = html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>${titleOf(run)}</title><style>${raw(STYLE)}</style></head><body><main>${banner}
<h1>${titleOf(run)}</h1>
<p><strong>Solved ${run.solved} of ${run.total}.</strong> Errors: ${run.errors}. Not yet ended: ${run.pending}. Both count as unsolved. ${cutShort(run)} Begun at ${run.createdAt}.</p>
<h2>Scores, with 95% intervals</h2><table>${estimatesOf(run).map((each) => estimateRow(each.name, each, each.about))}</table>
${run.kinds.length > 1 && html`<h2>By kind</h2><table>${run.kinds.map((each) => estimateRow(each.kind, each, `${each.solved} of ${each.total}`))}</table>`}
<h2>Spent</h2><p>In all: ${spending(run.spent)}.</p>${run.perSolved && html`<p>For each solved task: ${spending(run.perSolved)}.</p>`}
<h2>Tasks</h2>${charactersLeft <= 0 && html`<p>Later transcripts are left out, for their size.</p>`}
<table><tr>${["Task", "Outcome", "Passes", "Tokens", "Time", "Detail"].map((name) => html`<th scope="col">${name}</th>`)}</tr>${rows}</table>
<h2>Manifest</h2><pre>${JSON.stringify(run.manifest, null, 2)}</pre>
<details><summary>The hash of each task</summary><pre>${results.map(({ task, sha256: hash }) => `${hash ?? "not opened"}  ${task}\n`)}</pre></details>
${banner}</main></body></html>`;
  return printable(String(page).replaceAll("\x1b", "\ufffd"));
}
