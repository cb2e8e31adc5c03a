import type { LlamaModel, Token } from "node-llama-cpp";
import { Fault } from "../../base/errors.js";

/**
 * Text is tokenised in pieces of at most this many characters, so that a prompt far past the context is refused
 * early, and the runtime's regular expressions never meet a run long enough to overflow their stack.
 */
const PIECE = 4096;
/** A space before a word starts a token in every vocabulary, so a cut there changes nothing. */
const LAST_WORD = /^.*\S(?= \p{L})/su;
/** The tag of a control token, which a cut would turn into text. */
const OPEN_TAG = /[<[][^<[\n]{0,63}$|[\ud800-\udbff]$/;

export function* pieces(text: string): Iterable<string> {
  let at = 0;
  while (text.length - at > PIECE) {
    const window = text.slice(at, at + PIECE);
    const length = LAST_WORD.exec(window)?.[0].length ?? OPEN_TAG.exec(window)?.index ?? PIECE;
    yield window.slice(0, length);
    at += length;
  }
  yield text.slice(at);
}

export function tokenise(model: LlamaModel, parts: string[], context: number): Token[] {
  const tokens: Token[] = [];
  // SentencePiece puts a space before whatever it is given.
  const continuationOption = model.fileInfo.metadata.tokenizer.ggml.model === "llama" ? "trimLeadingSpace" : undefined;
  for (const part of parts) {
    for (const piece of pieces(part)) {
      if (tokens.length > 4 * context) {
        throw new Fault(
          "context_overflow",
          `The prompt has more than ${tokens.length} tokens, past the maximum context length of ${context}.`,
        );
      }
      tokens.push(...model.tokenize(piece, true, tokens.length > 0 ? continuationOption : undefined));
    }
  }
  const { bos, shouldPrependBosToken } = model.tokens;
  return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
}
