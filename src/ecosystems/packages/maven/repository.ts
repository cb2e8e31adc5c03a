import { file, fileAt } from "../../../base/tree.js";
import type { Depot } from "../../component.js";
import { lay, staysInside } from "../draft.js";
import { filesOf, isPom } from "../identify.js";
import type { Draft } from "../outcome.js";

export const REPOSITORY = ".m2";

export interface Artifact {
  /** group:artifact */
  name: string;
  version: string;
}

export const labelOf = ({ name, version }: Artifact): string => `${name}:${version}`;

export function folderOf({ name, version }: Artifact): string {
  const [group = "", artifact] = name.split(":");
  return `${REPOSITORY}/${group.replaceAll(".", "/")}/${artifact}/${version}`;
}

/** The path of an artifact's jar or pom, which is laid in from the depot if need be. Undefined if it is in neither. */
export async function fetchInto(
  draft: Draft,
  artifact: Artifact,
  ending: string,
  depot: Depot,
): Promise<string | undefined> {
  const { name, version } = artifact;
  const [folder, filename] = [folderOf(artifact), `${name.split(":")[1]}-${version}${ending}`];
  const path = `${folder}/${filename}`;
  if (!staysInside(path)) return undefined;
  const releases = depot.releasesOf("Maven", name).filter((it) => it.version === version);
  // The pom that a registry serves may differ from the one in the jar, as it does for a shaded jar.
  const [pom, jar] = [releases.find((it) => isPom(it.filename)), releases.find((it) => !isPom(it.filename))];
  const release = ending === ".pom" ? (pom ?? jar) : ending === ".jar" ? jar : undefined;
  if (release && !fileAt(draft, path)) {
    const bytes = await depot.read(release);
    const files = release === jar && ending === ".pom" ? await filesOf(release, bytes) : undefined;
    const entry = files ? files.get(`META-INF/maven/${name.replace(":", "/")}/pom.xml`) : file(bytes);
    if (entry) lay(draft, folder, new Map([[filename, entry]]));
  }
  return fileAt(draft, path) && path;
}
