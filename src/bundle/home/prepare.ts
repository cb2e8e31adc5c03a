import { X509Certificate } from "node:crypto";
import { createReadStream, existsSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { hostname, networkInterfaces } from "node:os";
import { join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import tar from "tar-stream";
import { z } from "zod";
import { Fault, isFault } from "../../base/errors.js";
import { runProgram } from "../../base/programs.js";
import { some } from "../../base/text.js";
import { foldersIn, parsedAt } from "../../eval/files.js";
import { findEngine } from "../../sandbox/discovery.js";
import type { Engine } from "../../sandbox/engine.js";
import { PrivateEngine } from "../../sandbox/private-engine.js";
import type { Prompter } from "../../setup/packages.js";
import { UNLIMITED_ADVICE } from "../../setup/setup.js";

const CERTIFICATE_DAYS = 825;
const imageSchema = z.object({ name: z.string(), id: z.string() });

async function load(engine: Engine, folder: string, { name, id }: z.infer<typeof imageSchema>): Promise<void> {
  const archive = tar.pack();
  const fill = async (): Promise<void> => {
    for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      const header = { name: relative(folder, path) };
      if (entry.isDirectory()) archive.entry({ ...header, type: "directory" });
      else if (entry.isSymbolicLink()) archive.entry({ ...header, type: "symlink", linkname: readlinkSync(path) });
      else
        await pipeline(
          createReadStream(path, { highWaterMark: 2 ** 20 }),
          archive.entry({ ...header, size: statSync(path).size }) as unknown as NodeJS.WritableStream,
        );
    }
    archive.finalize();
  };
  await Promise.all([engine.loadImage(archive as unknown as NodeJS.ReadableStream, id, name), fill()]);
}

/**
 * Before the switch, existing image names are left alone, since the running release may use them. After it, they point
 * to the new images.
 */
export async function loadImages(
  release: string,
  home: string,
  when: "before" | "after",
  { say }: Pick<Prompter, "say">,
): Promise<void> {
  const engine = await findEngine(home, process.env.DOCKER_HOST).catch((error: unknown) =>
    isFault(error, "not_set_up") ? new PrivateEngine(home).start() : Promise.reject(error),
  );
  const missing = await engine.missingLimits();
  if (missing.length > 0)
    throw new Fault("not_set_up", `The engine cannot limit ${missing.join(" or ")}. ${UNLIMITED_ADVICE}`);
  for (const folder of foldersIn(join(release, "images")).map((name) => join(release, "images", name))) {
    const image = parsedAt(join(folder, "image.json"), (text) => imageSchema.parse(JSON.parse(text)));
    // An engine may give a loaded image another id, so it is found again by a name of its own.
    const own = `localhost/cofferdam-bundled:${image.id.replace(/^sha256:/, "")}`;
    const existing = async (): Promise<string | undefined> => (await engine.imageId(image.id)) ?? engine.imageId(own);
    if (!(await existing())) {
      say(`loading ${image.name}`);
      await load(engine, join(folder, "archive"), { id: image.id, name: own });
    }
    if (when === "after" || !(await engine.imageId(image.name)))
      await engine.call(`naming ${image.name}`, async () => engine.nameImage((await existing()) ?? own, image.name));
  }
}

/** Makes a self-signed certificate, unless there is a certificate already. Returns warnings. */
export async function ensureCertificate(home: string, host: string): Promise<string[]> {
  const cert = join(home, "tls", "cert.pem");
  const key = join(home, "tls", "key.pem");
  const own = Object.values(networkInterfaces()).flatMap((each) => each?.map(({ address }) => address) ?? []);
  const addresses = new Set(["127.0.0.1", ...(["0.0.0.0", "::"].includes(host) ? own : [host])]);
  if (existsSync(cert)) {
    const existing = parsedAt(cert, (text) => new X509Certificate(text));
    // Check only a self-signed certificate: the site's own probably names a host rather than addresses.
    const unnamed =
      existing.issuer === existing.subject ? [...addresses].filter((address) => !existing.checkIP(address)) : [];
    return unnamed.length > 0
      ? [`${cert} is not for ${some(unnamed)}. Replace it, or delete it and run this again to have one made.`]
      : [];
  }
  await mkdir(join(home, "tls"), { recursive: true, mode: 0o700 });
  const name =
    hostname()
      .replace(/[^\w.-]/g, "")
      .slice(0, 64) || "localhost";
  const names = [`DNS:${name}`, "DNS:localhost", ...[...addresses].map((address) => `IP:${address}`)];
  await runProgram([
    "openssl",
    ...`req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-384 -sha384 -nodes -days ${CERTIFICATE_DAYS}`.split(" "),
    ...["-subj", `/CN=${name}`, "-addext", `subjectAltName=${names}`, "-addext", "basicConstraints=critical,CA:FALSE"],
    ...["-keyout", key, "-out", `${cert}.partial`],
  ]);
  await rename(`${cert}.partial`, cert);
  return [];
}
