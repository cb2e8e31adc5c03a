import { throughOneCrossing } from "../support/crossing.js";

// Neither build file names it: commons-text brings it in.
const flaw = ["org.apache.commons:commons-lang3", "3.12.0"];

throughOneCrossing("Maven", {
  maven: {
    flaw,
    files: ["pom.xml"],
    moved: /commons-lang3 from 3\.11 to 3\.12\.0, by an override/,
    frozen: /mvn .* test-compile/,
  },
  gradle: {
    flaw,
    files: ["build.gradle"],
    moved: /commons-lang3 from 3\.11 to 3\.12\.0, by an override/,
    frozen: /gradle .* testClasses/,
  },
});
