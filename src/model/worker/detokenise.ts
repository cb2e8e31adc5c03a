import type { LlamaModel, Token } from "node-llama-cpp";

const TOKEN_TYPE = { normal: 1, userDefined: 4 };

/** Byte-level vocabularies spell the 68 bytes that do not print as the characters from U+0100 on, in order. */
export const UNPRINTABLE = Array.from({ length: 256 }, (_, byte) => byte).filter(
  (byte) => byte <= 0x20 || (byte >= 0x7f && byte <= 0xa0) || byte === 0xad,
);

/**
 * Returns a function that takes a reply's tokens one at a time, and gives the text that each completes.
 *
 * For many byte-level vocabularies, llama.cpp's own detokeniser tidies prose by dropping the space before
 * punctuation. That corrupts code (`a != b`, `c ? .5 : 1`), so those are decoded here.
 *
 * A grammar takes a control token for the text that spells it, so under one `spellControls` must be set.
 */
export function detokeniser(model: LlamaModel, spellControls: boolean): (token: Token) => string {
  const vocabulary = model.fileInfo.metadata.tokenizer.ggml;
  if (vocabulary.model === "gpt2") {
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    return (token) => {
      const spelling = vocabulary.tokens[token] ?? "";
      const type = vocabulary.token_type[token];
      if (type !== TOKEN_TYPE.normal) return type === TOKEN_TYPE.userDefined || spellControls ? spelling : "";
      const bytes = Uint8Array.from(
        spelling,
        (letter) => UNPRINTABLE[letter.charCodeAt(0) - 0x100] ?? letter.charCodeAt(0),
      );
      return decoder.decode(bytes, { stream: true });
    };
  }
  const shown: Token[] = [];
  const waiting: Token[] = [];
  return (token) => {
    waiting.push(token);
    const text = model.detokenize(waiting, spellControls, shown);
    // A token can end inside a character; the rest comes with the next ones.
    if (text.endsWith("\ufffd") && waiting.length < 4) return "";
    shown.push(...waiting.splice(0));
    return text;
  };
}
