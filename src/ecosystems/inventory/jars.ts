import { posix } from "node:path";
import { unzipSync } from "fflate";
import { malformed, type Named, type Reading } from "./format.js";

const LIMITS = { depth: 3, unpacked: 2 ** 29 };
const PROPERTIES = /^META-INF\/maven\/[^/]+\/[^/]+\/pom\.properties$/;

export const isJar = (path: string): boolean =>
  /\.[jwe]ar$/i.test(path) && !/(^|\/)\.m2\/|(gradle|maven)-wrapper\.jar$/.test(path);

function fromProperties(bytes: Uint8Array): Named[] {
  const text = Buffer.from(bytes).toString("latin1");
  const [group, artifact, version] = ["groupId", "artifactId", "version"].map(
    (key) => new RegExp(`^${key} ?= ?(\\S+)`, "m").exec(text)?.[1],
  );
  return group && artifact ? [{ name: `${group}:${artifact}`, version: version ?? null }] : [];
}

/** The artifacts in a jar, with those shaded into it and the jars that it holds. */
export function readJar(archive: Uint8Array, path: string): Reading {
  const [dependencies, skipped]: [Named[], string[]] = [[], []];
  let unpacked = 0;
  const visit = (bytes: Uint8Array, name: string, depth: number): void => {
    if (depth > LIMITS.depth) throw malformed(`its archives nest more than ${LIMITS.depth} deep`);
    const members = unzipSync(bytes, {
      filter: (member) => {
        if (!PROPERTIES.test(member.name) && !isJar(member.name)) return false;
        unpacked += Math.max(member.originalSize, member.size);
        if (unpacked > LIMITS.unpacked) throw malformed(`it unpacks to more than ${LIMITS.unpacked / 2 ** 20} MiB`);
        return true;
      },
    });
    const stated = Object.entries(members).flatMap(([member, content]) =>
      isJar(member) ? [] : fromProperties(content),
    );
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
    for (const [member, content] of Object.entries(members)) if (isJar(member)) visit(content, member, depth + 1);
  };
  visit(archive, path, 0);
  return { dependencies, skipped };
}
