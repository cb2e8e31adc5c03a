import type { RigDriver } from "./driver.js";
import { GO_RIG } from "./go.js";
import { MAVEN_RIG } from "./maven.js";
import { NPM_RIG } from "./npm.js";
import { PYPI_RIG } from "./pypi.js";

const DRIVERS = [NPM_RIG, PYPI_RIG, GO_RIG, MAVEN_RIG];

/** Undefined for an ecosystem whose libraries' tests cannot be run. */
export const rigDriverFor = (ecosystem: string): RigDriver | undefined =>
  DRIVERS.find(({ manager }) => manager.ecosystem === ecosystem);
