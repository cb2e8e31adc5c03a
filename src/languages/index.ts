import { C } from "./c/index.js";
import { GO } from "./go/index.js";
import { JAVA } from "./java/index.js";
import type { Language, LanguageName } from "./language.js";
import { NODE } from "./node/index.js";
import { PYTHON } from "./python/index.js";
import { RUST } from "./rust/index.js";

export const LANGUAGES: Record<LanguageName, Language> = {
  c: C,
  node: NODE,
  python: PYTHON,
  java: JAVA,
  go: GO,
  rust: RUST,
};
