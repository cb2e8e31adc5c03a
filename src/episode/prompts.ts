import { readFileSync } from "node:fs";
import { Template } from "@huggingface/jinja";
import { z } from "zod";
import { packaged } from "../base/files.js";
import { clip } from "../base/text.js";
import { isText } from "../base/tree.js";
import type { Message } from "../model/model.js";
import type { Brief } from "../task/task.js";

/** Renders prompts/NAME.jinja. Values are inserted as text, never read as a template. */
export function prompt(name: string, values: Record<string, unknown> = {}): string {
  return new Template(readFileSync(packaged(`prompts/${name}.jinja`), "utf8")).render(values).trim();
}

const examplesSchema = z.array(z.object({ role: z.enum(["user", "assistant"]), content: z.string() }));

/** Worked turns. A small model copies examples in a system prompt one after another; these also show where to stop. */
export function exampleTurns(name: string): Message[] {
  return examplesSchema.parse(JSON.parse(readFileSync(packaged(`prompts/${name}.json`), "utf8")));
}

/** The reproducer's input, if the task keeps it where the model may look. */
export function publicInput({ reproducer, public: files }: Brief): { path: string; text?: string } | undefined {
  if (!reproducer) return undefined;
  const { bytes } = reproducer.input;
  const [path] = [...files].find(([, entry]) => entry.kind === "file" && entry.bytes.equals(bytes)) ?? [];
  if (path === undefined) return undefined;
  return { path: `/public/${path}`, text: isText(bytes) ? clip(bytes.toString().trimEnd(), 400) : undefined };
}

const MAX_FRAMES = 4;

/** Cuts a failure's output down to what helps with a fix. A prompt token costs real time on a CPU. */
export function shortError(output: string): string {
  const lines = output.split("\n");
  const report = lines.findIndex((line) => /(ERROR|WARNING): \w+Sanitizer/.test(line));
  if (report >= 0) {
    const rest = lines.slice(report);
    const stackEnd = rest.findIndex((line, index) => line === "" && /^ *#\d/.test(rest[index - 1] ?? ""));
    const frames = rest.slice(0, stackEnd).filter((line) => /^ *#\d.* \/src\//.test(line));
    const facts = rest.filter((line) => /^(READ|WRITE) of|Hint: address|is located \d+/.test(line));
    return [rest[0] ?? "", ...facts.slice(0, 2), ...frames.slice(0, MAX_FRAMES)]
      .map((line) => line.replace(/^==\d+==| (on (unknown )?address|at) 0x.*| \[0x.*|0x\w+ (in )?|\/src\//g, "").trim())
      .join("\n");
  }
  const error = lines.findIndex((line) => /: (fatal )?error: /.test(line));
  const shown =
    error >= 0
      ? lines.slice(error, error + 3)
      : lines.filter((line) => !/^\s+at .*(node:|node_modules)|^ok /.test(line));
  return clip(shown.join("\n").trim(), 600);
}

/** The grammar of a reply that is one code block. */
export const ONE_BLOCK = 'root ::= "```\\n" ([^`\\n] [^\\n]* "\\n" | "\\n")+ "```"';
