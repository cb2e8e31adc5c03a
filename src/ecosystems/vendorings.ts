import { GO_VENDORING } from "./go/vendoring.js";
import { NPM_VENDORING } from "./npm/vendoring.js";
import { PYPI_VENDORING } from "./pypi/vendoring.js";
import type { Vendoring } from "./vendoring.js";

const VENDORINGS = [NPM_VENDORING, PYPI_VENDORING, GO_VENDORING];

/** Undefined for an ecosystem whose dependencies are compiled before they are published. */
export const vendoringFor = (ecosystem: string): Vendoring | undefined =>
  VENDORINGS.find((each) => each.ecosystem === ecosystem);
