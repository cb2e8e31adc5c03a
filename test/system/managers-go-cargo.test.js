import { throughOneCrossing } from "../support/crossing.js";

const jwt = {
  flaw: ["github.com/golang-jwt/jwt/v4", "4.5.2"],
  moved: /from v4\.5\.1 to v4\.5\.2/,
  frozen: /go list -deps -test/,
};

throughOneCrossing("Go", {
  go: { ...jwt, files: ["go.mod", "go.sum"] },
  "go-work": { ...jwt, files: ["tokens/go.mod", "tokens/go.sum"] },
});

throughOneCrossing("crates.io", {
  cargo: {
    flaw: ["smallvec", "1.6.1"],
    files: ["Cargo.lock"],
    moved: /smallvec from 1\.6\.0 to 1\.6\.1/,
    frozen: /cargo fetch --locked/,
  },
});
