import { CARGO } from "../cargo/formats.js";
import { GO } from "../go/formats.js";
import { GRADLE } from "../maven/gradle-formats.js";
import { POM } from "../maven/pom-format.js";
import { NPM } from "../npm/formats.js";
import { PYTHON } from "../pypi/formats.js";
import { BUNDLER } from "./bundler.js";
import { COMPOSER } from "./composer.js";
import type { ManifestFormat } from "./format.js";
import { NUGET } from "./nuget.js";

/** Files that name dependencies and are not read. They are listed so that their ecosystem counts as unresolved. */
const UNREAD: [ecosystem: string, path: RegExp][] = [
  ["Hex", /(^|\/)(mix\.exs|rebar\.config)$/],
  ["Pub", /(^|\/)pubspec\.yaml$/],
  ["SwiftURL", /(^|\/)Package\.swift$/],
  ["Maven", /(^|\/)(build\.sbt|ivy\.xml)$/],
  ["Go", /(^|\/)(Gopkg|glide)\.lock$/],
  ["PyPI", /(^|\/)environment\.ya?ml$/],
  ["", /(^|\/)(conanfile\.(txt|py)|conan\.lock|vcpkg\.json)$/],
  ["npm", /(^|\/)(bower\.json|bun\.lockb?|deno\.lock)$/],
  ["NuGet", /(^|\/)paket\.(lock|dependencies)$/],
];

const unread = UNREAD.map(
  ([ecosystem, path]): ManifestFormat => ({
    ecosystem,
    path,
    role: "manifest",
    read: () => ({ skipped: ["this format is not read"] }),
  }),
);

export const FORMATS: ManifestFormat[] = [
  ...NPM,
  ...PYTHON,
  ...GO,
  POM,
  ...GRADLE,
  ...CARGO,
  ...BUNDLER,
  ...COMPOSER,
  ...NUGET,
  ...unread,
];
