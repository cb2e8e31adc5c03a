import { createInterface } from "node:readline/promises";
import { styleText } from "node:util";
import { printable } from "../base/text.js";

export type Style = "green" | "red" | "yellow" | "cyan" | "dim" | "bold";
/** A line in pieces. Styles are added after the text has been made safe, so text can never bring its own. */
export type Line = string | (string | [Style, string])[];

/** Results go to stdout and progress to stderr. With --json, stdout gets one JSON value and nothing else. */
export class Terminal {
  #midLine = false;

  constructor(readonly json: boolean) {}

  #write(stream: NodeJS.WriteStream, line: Line, end: string): void {
    const colour = stream.isTTY && stream.hasColors();
    const pieces = (typeof line === "string" ? [line] : line).map((piece) => {
      if (typeof piece === "string") return printable(piece);
      return colour ? styleText(piece[0], printable(piece[1])) : printable(piece[1]);
    });
    stream.write(pieces.join("") + end);
  }

  #endLine(): void {
    if (this.#midLine) process.stderr.write("\n");
    this.#midLine = false;
  }

  progress(...lines: Line[]): void {
    this.#endLine();
    for (const line of lines) this.#write(process.stderr, line, "\n");
  }

  /** Text as a model writes it, indented. */
  stream(text: string): void {
    for (const part of text.split(/(?<=\n)/).filter(Boolean)) {
      this.#write(process.stderr, [["dim", (this.#midLine ? "" : "    ") + part]], "");
      this.#midLine = !part.endsWith("\n");
    }
  }

  result(value: unknown, lines: Line[]): void {
    this.#endLine();
    if (this.json) process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
    for (const line of lines) this.#write(this.json ? process.stderr : process.stdout, line, "\n");
  }

  async confirm(question: string, signal: AbortSignal): Promise<boolean> {
    if (!process.stdin.isTTY) return false;
    const reader = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
    const closed = new Promise<string>((resolve) => reader.once("close", () => resolve("")));
    const answer = await Promise.race([reader.question(`${question} [y/N] `, { signal }), closed]).finally(() =>
      reader.close(),
    );
    return /^y(es)?$/i.test(answer.trim());
  }
}
