/** What tells whether two sources are versions of one project. */
export interface SourceIdentity {
  name: string;
  /** Its absolute path on this machine. An upload has none: its sender's file name is no path. */
  originPath?: string;
  /** The names that its topmost manifests give the project. */
  projectNames(): string[];
}

const DATE = /(?:19|20)\d\d-?[01]\d-?[0-3]\d(?:[t_-]?\d{4,6}z?)?/;
const COMMIT = /g?(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,40}/;
/** A bare number is no version: service-1 and service-2 may well be two projects. */
const VERSION = /(?:v\d+(?:\.\d+)*|\d+(?:\.\d+)+)(?:[.-]?(?:alpha|beta|rc|pre|dev|snapshot)\.?\d*)?/;
const SUFFIX = new RegExp(`(?:^|[ _@+-])(?:${DATE.source}|${COMMIT.source}|${VERSION.source})$`);

/** Names so generic that they do not identify a project. */
const GENERIC_NAME = /^(|src|sources?|code|repo|project|app|main|master|archive|release|build|download|upload|export)$/;

/** A name without its trailing versions, dates and commits. */
export function stemOf(name: string): string {
  const lower = name.toLowerCase();
  const shorter = lower.replace(SUFFIX, "");
  return shorter === lower ? lower : stemOf(shorter);
}

export function isSameProject(added: SourceIdentity, earlier: SourceIdentity): boolean {
  const stem = stemOf(added.name);
  const hasSameName = !GENERIC_NAME.test(stem) && stem === stemOf(earlier.name);
  const hasSamePath = added.originPath !== undefined && added.originPath === earlier.originPath;
  if (!hasSameName && !hasSamePath) return false;
  // One folder may be used for one project after another, as a build machine's is.
  const addedNames = added.projectNames();
  const earlierNames = earlier.projectNames();
  return addedNames.length === 0 || earlierNames.length === 0 || addedNames.some((name) => earlierNames.includes(name));
}
