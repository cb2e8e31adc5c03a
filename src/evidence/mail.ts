import { isUtf8 } from "node:buffer";
import { oneLine } from "../base/text.js";
import { decisionOf, findingOf, type Predicate } from "./statement.js";

const LINE_BYTES = 72;

/** `git am` strips carriage returns from a plain mail, and recodes one that is not UTF-8. */
function quotedPrintable(bytes: Buffer): string {
  const escaped = bytes
    .toString("latin1")
    .replace(/[^\n -<>-~]| (?=\n)/g, (each) => `=${each.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`);
  const folded = (line: string): string =>
    line.match(new RegExp(`(?:=..|[^=]){1,${LINE_BYTES / 3}}`, "g"))?.join("=\n") ?? "";
  return escaped
    .split("\n")
    .map((line) => (line.length > LINE_BYTES ? folded(line) : line))
    .join("\n");
}

/** The patch as one commit for `git am`. Text from outside stands only after a label, where it cannot start a diff or a header. */
export function asMail(predicate: Predicate, diff: Buffer): Buffer {
  const { case: about, result, issuedAt } = predicate;
  const fields = {
    Flaw: about.summary,
    Route: result.route,
    Verdict: findingOf(predicate),
    Review: decisionOf(predicate),
    Case: `${about.id}, run ${about.run}`,
  };
  const message = Object.entries(fields).flatMap(([label, text]) =>
    text ? [`${label}: ${oneLine(text, 300)}\n`] : [],
  );
  const body = Buffer.concat([Buffer.from(`${message.join("")}---\n`), diff]);
  const isPlain = isUtf8(body) && !body.includes("\r");
  const headers = [
    `From ${"0".repeat(40)} Mon Sep 17 00:00:00 2001`,
    "From: Cofferdam <cofferdam@localhost>",
    `Date: ${new Date(issuedAt).toUTCString().replace("GMT", "+0000")}`,
    `Subject: [PATCH] Fix ${about.advisory.replace(/[^\w.:-]/g, "")}`,
    "MIME-Version: 1.0",
    "Content-Type: text/plain; charset=UTF-8",
    `Content-Transfer-Encoding: ${isPlain ? "8bit" : "quoted-printable"}`,
  ];
  return Buffer.concat([Buffer.from(`${headers.join("\n")}\n\n`), isPlain ? body : Buffer.from(quotedPrintable(body))]);
}
