import { linesOf, type ManifestFormat, malformed, quoted, type Reading } from "./format.js";

function lockfile(text: string): Reading {
  if (!/^(GEM|GIT|PATH|DEPENDENCIES) *$/m.test(text)) throw malformed("it has no GEM section");
  // Four spaces mark a locked gem, and six what it asks for. A hyphen starts the platform.
  const gems = [...text.matchAll(/^ {4}([^\s(]+) \(([^\s)-]+)[^\s)]{0,99}\)/gm)];
  const bare = text.match(/^ {4}[^\s(]+ *$/gm) ?? [];
  return {
    dependencies: gems.map(([, name = "", version = ""]) => ({ name, version })),
    skipped: [
      ...bare.map((line) => `the gem ${quoted(line.trim())} has no version`),
      ...(/^DEPENDENCIES/m.test(text) ? [] : ["it ends before its DEPENDENCIES section"]),
    ],
  };
}

function gemfile(text: string): Reading {
  const dependencies = linesOf(text).flatMap((line) => {
    const [, name, version] = /^gem[ (]+["']([\w.-]+)["'](?:, *["'](?:= *)?(\d[\w.]*)["'])?/.exec(line) ?? [];
    return name ? [{ name, version: version ?? null, optional: true }] : [];
  });
  return { dependencies, more: "unlocked" };
}

export const BUNDLER: ManifestFormat[] = [
  { ecosystem: "RubyGems", role: "lockfile", path: /(^|\/)(Gemfile\.lock|gems\.locked)$/, read: lockfile },
  { ecosystem: "RubyGems", role: "manifest", path: /(^|\/)(Gemfile|gems\.rb)$/, read: gemfile },
];
