import { posix } from "node:path";
import type { FileEntry } from "../../base/file-entry.js";
import { file as fileOf } from "../../base/tree.js";
import { type ZipMember, zipMembers } from "../../base/zip-members.js";
import { malformed, type NameAndVersion, type Reading } from "./format.js";

const LIMITS = { depth: 3, unpacked: 2 ** 29, held: 2 ** 27 };
const PROPERTIES = /^META-INF\/maven\/[^/]+\/[^/]+\/pom\.properties$/;

export const isJar = (path: string): boolean =>
  /\.[jwe]ar$/i.test(path) && !/(^|\/)\.m2\/|(gradle|maven)-wrapper\.jar$/.test(path);

function fromProperties(bytes: Uint8Array): NameAndVersion[] {
  const text = Buffer.from(bytes).toString("latin1");
  const property = (key: string): string | undefined => new RegExp(`^${key} ?= ?(\\S+)`, "m").exec(text)?.[1];
  const group = property("groupId");
  const artifact = property("artifactId");
  const version = property("version");
  return group && artifact ? [{ name: `${group}:${artifact}`, version: version ?? null }] : [];
}

/** The artifacts in a jar, with those shaded into it and the jars that it holds. */
export function readJar(archive: FileEntry, path: string): Reading {
  const dependencies: NameAndVersion[] = [];
  const skipped: string[] = [];
  let unpacked = 0;
  /** `held` is the size of the jars around this one that are in memory. */
  const visit = (jar: FileEntry, name: string, depth: number, held: number): void => {
    if (depth > LIMITS.depth) throw malformed(`its archives nest more than ${LIMITS.depth} deep`);
    const members: ZipMember[] = [];
    for (const member of zipMembers(jar)) {
      if (!PROPERTIES.test(member.name) && !isJar(member.name)) continue;
      const size = Math.max(member.size, member.packedSize);
      unpacked += size;
      if (unpacked > LIMITS.unpacked) throw malformed(`it unpacks to more than ${LIMITS.unpacked / 2 ** 20} MiB`);
      if (held + size > LIMITS.held) throw malformed(`an archive in it is larger than ${LIMITS.held / 2 ** 20} MiB`);
      members.push(member);
    }
    const stated = members.flatMap((member) => (isJar(member.name) ? [] : fromProperties(member.read())));
    for (const artifact of stated) dependencies.push(artifact);
    const file = posix.basename(name).slice(0, 255);
    const [, artifact = file.slice(0, -4), version = null] = /^(.+?)-(\d+(?:[.-].*)?)\.jar$/i.exec(file) ?? [];
    if (
      /\.jar$/i.test(file) &&
      !stated.some((other) => other.name.endsWith(`:${artifact}`)) &&
      (version || !stated.length)
    ) {
      dependencies.push({ name: artifact, version });
      skipped.push(`${file} does not state its group, so it is known by its file name alone`);
    }
    for (const member of members) {
      if (isJar(member.name)) visit(fileOf(member.read()), member.name, depth + 1, held + member.size);
    }
  };
  visit(archive, path, 0, 0);
  return { dependencies, skipped };
}
