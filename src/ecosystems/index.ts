import { CARGO_ECOSYSTEM } from "./cargo/index.js";
import { CONDA_PROTOCOL } from "./conda/registry.js";
import { DEBIAN_PROTOCOL } from "./debian/registry.js";
import type { Ecosystem } from "./ecosystem.js";
import { GO_ECOSYSTEM } from "./go/index.js";
import { MAVEN_ECOSYSTEM } from "./maven/index.js";
import { NPM_ECOSYSTEM } from "./npm/index.js";
import type { RegistryProtocol } from "./package-index.js";
import { PYPI_ECOSYSTEM } from "./pypi/index.js";

/** The ecosystems whose projects are installed and upgraded. */
export const ECOSYSTEMS: Ecosystem[] = [NPM_ECOSYSTEM, PYPI_ECOSYSTEM, MAVEN_ECOSYSTEM, GO_ECOSYSTEM, CARGO_ECOSYSTEM];

/** The protocols of those ecosystems, and of the registries that runtimes and system packages come from. */
export const PROTOCOLS: RegistryProtocol[] = [
  ...ECOSYSTEMS.map(({ protocol }) => protocol),
  CONDA_PROTOCOL,
  DEBIAN_PROTOCOL,
];

/** The ecosystems whose files are only read, each with its package manager's name. */
export const SCANNED_ONLY: Record<string, string> = { NuGet: "NuGet", RubyGems: "Bundler", Packagist: "Composer" };

export const ecosystemNamed = (name: string): Ecosystem | undefined => ECOSYSTEMS.find((each) => each.name === name);
