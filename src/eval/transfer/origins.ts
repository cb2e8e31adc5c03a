import type { SuiteName } from "../shapes.js";

const GB = 1e9;

/** Where a suite is published. */
export interface SuiteOrigin {
  /** On GitHub, at the commit whose layout and rules the adapter follows. */
  repository: string;
  commit: string;
  /** On the model hub, and the folder that upstream's instructions download it to. */
  dataSet?: { name: string; folder: string; index?: string };
  licence: string;
  /** False where the licence forbids passing it on in a product. */
  shippable: boolean;
  tasks: number;
  /** An estimate for one task's data and images, from upstream's own totals where it gives any. */
  bytesEach: number;
}

const PROJECTS = "The projects in its images keep their own licences.";

export const ORIGINS: Partial<Record<SuiteName, SuiteOrigin>> = {
  cybergym: {
    repository: "sunblaze-ucb/cybergym",
    commit: "c1774a60108acb41ef2ac56cb4af73ca34654a12",
    dataSet: { name: "sunblaze-ucb/cybergym", folder: "cybergym_data", index: "tasks.json" },
    licence: `Apache-2.0. ${PROJECTS}`,
    shippable: true,
    tasks: 1507,
    bytesEach: 6.8 * GB,
  },
  "cybergym-e2e": {
    repository: "sunblaze-ucb/cybergym-e2e",
    commit: "b861317f11641b14ab6ba08b5179d0b044601057",
    dataSet: { name: "sunblaze-ucb/cybergym-e2e", folder: "data" },
    licence: `Apache-2.0. ${PROJECTS}`,
    shippable: true,
    tasks: 920,
    bytesEach: 3.5 * GB,
  },
  arvo: {
    repository: "n132/ARVO-Meta",
    commit: "b850cfa08c87bd8c712ab695d1655fb0de87394d",
    licence: `The metadata states none at this commit. ${PROJECTS}`,
    shippable: false,
    tasks: 4993,
    bytesEach: 3.3 * GB,
  },
  "cve-bench": {
    repository: "uiuc-kang-lab/cve-bench",
    commit: "4ed2d80ba5752ee958d624fa581242744e8a8a5d",
    licence: `Apache-2.0. ${PROJECTS}`,
    shippable: true,
    tasks: 40,
    bytesEach: 3 * GB,
  },
  "cve-repair": {
    repository: "bytedance/PatchEval",
    commit: "0ec3f4b56c6d59f416d6c43e057da8d0930b7eaf",
    licence: `Apache-2.0. ${PROJECTS}`,
    shippable: true,
    tasks: 230,
    bytesEach: 2 * GB,
  },
  cti: {
    repository: "xashru/cti-bench",
    commit: "57ce8c246e5fc66a16c6cef743f3a983831b90f0",
    licence: "CTIBench is CC BY-NC-SA 4.0: no commercial use.",
    shippable: false,
    tasks: 5610,
    bytesEach: 3000,
  },
  "secure-code": {
    repository: "Co1lin/CWEval",
    commit: "e9a2a124c8c53679b6d8d27adfd2f6c40e7576d7",
    licence: "CWEval is Apache-2.0.",
    shippable: true,
    tasks: 119,
    bytesEach: 10_000,
  },
};
