import { throughOneCrossing } from "../support/crossing.js";
import { GO_PROJECTS } from "../support/managed-projects.js";

throughOneCrossing("Go", { go: GO_PROJECTS.go });

throughOneCrossing("crates.io", {
  cargo: {
    flaw: ["smallvec", "1.6.1"],
    files: ["Cargo.lock"],
    moved: /smallvec from 1\.6\.0 to 1\.6\.1/,
    frozen: /cargo fetch --locked/,
  },
});
