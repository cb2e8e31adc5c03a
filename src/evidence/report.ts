import { html, raw } from "hono/html";
import { sha256 } from "../base/hash.js";
import { printable } from "../base/text.js";
import type { Proof } from "../cases/shapes.js";
import { decisionOf, FILES, findingOf, type Predicate } from "./statement.js";

type Html = ReturnType<typeof html>;

const STYLE = `body{font:15px/1.5 system-ui,sans-serif;color:#1b2329;background:#fff;max-width:60rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}
table{border-collapse:collapse;width:100%}th,td{border-top:1px solid #d5dbe0;padding:.35rem .6rem .35rem 0;text-align:left;vertical-align:top}
th,td:first-child,.status{white-space:nowrap}pre{font-size:13px;white-space:pre-wrap;background:#f4f6f7;padding:.75rem}
ins,del{display:block;text-decoration:none}ins{background:#d9f2df}del{background:#fbe1e1}
.banner{text-align:center;font-weight:700;border:2px solid;padding:.2rem}.finding{font-size:1.25rem}`;
const POLICY = `default-src 'none'; style-src 'sha256-${Buffer.from(sha256(STYLE), "hex").toString("base64")}'`;

const GRADES = {
  A: "The reproducer and its variants are cured, the tests pass, and harmless inputs behave as before.",
  B: "Upstream's fix cures the reproducer, and the tests pass.",
  C: "The upstream fix is applied and the tests pass. No reproducer shows that the flaw is gone.",
  D: "The patch builds and passes the tests, which does not prove it right.",
  E: "Untested. Upstream's fix is applied, but no test has run with it.",
};

const facts = (rows: Record<string, string | null | undefined>): Html =>
  html`<table>${Object.entries(rows).map(([name, value]) => value && html`<tr><th scope="row">${name}</th><td>${value}</td></tr>`)}</table>`;

const list = (title: string, items: string[]): Html | false =>
  items.length > 0 && html`<h2>${title}</h2><ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;

function proof({ title, task, image, commands, checks }: Proof): Html {
  const rows = checks.map(
    ({ name, status, before, after }) =>
      html`<tr><td>${name}</td><td class="status">${status}</td><td>${before}</td><td>${after}</td></tr>`,
  );
  const shown = checks.find(({ beforeOutput }) => beforeOutput)?.beforeOutput;
  return html`<h3>${title}</h3>
<table><tr><th scope="col">Check</th><th scope="col">Result</th><th scope="col">Before the patch</th><th scope="col">After it</th></tr>${rows}</table>
${shown && html`<p>The reproducer before the patch:</p><pre>${shown}</pre>`}
${facts({ "Build command": commands.build, "Test command": commands.test, "Task SHA-256": task.sha256, Image: image })}`;
}

function diffLines(diff: Buffer): Html[] {
  return diff
    .toString()
    .replaceAll("\r\n", "\n")
    .split(/(?<=\n)/)
    .map((line) => {
      if (line[0] === "+") return html`<ins>${line}</ins>`;
      if (line[0] === "-") return html`<del>${line}</del>`;
      return html`${line}`;
    });
}

/** One page with no script and nothing to fetch, for a change board to read or print. */
export function asReport(predicate: Predicate, diff: Buffer | null): string {
  const { case: about, result, classification } = predicate;
  const { source, model, test } = result;
  const banner = classification && html`<p class="banner">${classification}</p>`;
  const page = html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>${about.advisory} in ${about.source}</title><style>${raw(STYLE)}</style></head><body><main>${banner}
<h1>${about.advisory} in ${about.source}</h1><p>${about.summary}</p>
<p class="finding"><strong>${findingOf(predicate)}</strong>; ${decisionOf(predicate)}</p><p>${result.reason}</p>
${facts({
  Grade: result.grade && `${result.grade}${GRADES[result.grade] === result.reason ? "" : `: ${GRADES[result.grade]}`}`,
  Route: result.route,
  Case: `${about.id}, run ${about.run}, submitted by ${about.submittedBy} at ${about.createdAt}`,
  "Had a hand in it": predicate.authors.join(", "),
  "Reviewer's comment": about.decision?.comment,
  Aliases: about.aliases.join(", "),
})}
${list("How the project uses it", result.usage?.map(({ text }) => text) ?? [])}
${list("What was not proved", result.notProved)}
${list(
  "Where the flaw was looked for",
  result.components.map(
    ({ file, standing, reason }) => `${standing.replace("_", " ")}: ${reason}${file && ` (${file})`}`,
  ),
)}
${list(
  "Routes",
  result.routes.map(({ route, outcome, detail }) => `${route}, ${outcome}: ${detail}`),
)}
${diff && html`<h2>Patch</h2><p>Apply it with <code>git am ${FILES.mail}</code>.</p><pre>${diffLines(diff)}</pre><h2>Checks</h2>${result.proofs.map(proof)}`}
${test && html`<h2>The ${test.author}'s test</h2><pre>${test.code}</pre><p>Before the patch:</p><pre>${test.before}</pre><p>After it:</p><pre>${test.after}</pre>`}
<h2>Hashes</h2>
${facts({
  "Source (dirHash)": source.dirHash,
  "Source commit": source.revision,
  "Patch (SHA-256)": predicate.patchSha256,
  "Patched source (dirHash)": source.patchedDirHash,
  Model: model && `${model.name} ${model.sha256 ?? "(behind another server, so not hashed)"}`,
  "Audit log's head": predicate.auditHead,
})}
${list(
  "Made from",
  result.supplied.map(({ name, sha256: hash, by }) => `${name} (${hash})${by ? `, supplied by ${by}` : ""}`),
)}
<p>Issued by Cofferdam ${predicate.cofferdam} at ${predicate.issuedAt}. This page is only as good as its signature: run <code>cofferdam evidence verify FILE --trust KEY</code>.</p>
${banner}</main></body></html>`;
  // Characters that reorder or hide text could make a patch read as another.
  return printable(String(page).replaceAll("\x1b", "\ufffd"));
}
