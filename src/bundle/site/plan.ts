import { Fault } from "../../base/errors.js";
import { count } from "../../base/text.js";
import type { DoctorCheck } from "../../setup/diagnosis.js";
import type { Bundle } from "../bundle.js";
import { type Stored, titleOf } from "../manifest.js";
import type { Installation } from "./downtime.js";
import { Objects } from "./objects.js";
import { preflight } from "./preflight.js";
import { bundlesWith, contentsOf, isWhole, whyOlder } from "./releases.js";
import type { InstalledBundle, InstalledRelease } from "./site.js";

export interface InstallRequest extends Installation {
  bundle: Bundle;
  allowOlder: boolean;
  /** Called once the checks have passed, before anything is written. */
  begin(checks: DoctorCheck[]): Promise<void>;
}

export class InstallRefused extends Fault {
  constructor(readonly checks: DoctorCheck[]) {
    const unmet = checks
      .filter(({ status }) => status === "missing")
      .map(({ name, detail, advice }) => `${name}: ${detail} ${advice}`);
    super("not_set_up", ["This host is not ready, and nothing was changed.", ...unmet].join("\n"));
  }
}

const sizesOf = (files: Stored[]): Map<string, number> => new Map(files.map(({ sha256, bytes }) => [sha256, bytes]));
const filesOf = (release: InstalledRelease | undefined): Stored[] =>
  Object.values(contentsOf(release?.bundles ?? []).files);
const total = (files: { bytes: number }[]): number => files.reduce((sum, { bytes }) => sum + bytes, 0);

/** Refuses what must not or cannot be installed, and says what the site lacks. */
export async function plan(
  request: InstallRequest,
  current: InstalledRelease | undefined,
): Promise<{ bundles: InstalledBundle[]; lacking: Map<string, number>; isNew: boolean }> {
  const { site, settings, bundle, prompter } = request;
  const { id, manifest, documents, signer } = bundle;
  if (bundle.looksDamaged) await bundle.refuse(prompter.signal);
  const next = { name: manifest.name, id, signer, manifest, documents };
  const older = current && !request.allowOlder && whyOlder(current, next);
  if (older)
    throw new Fault(
      "bundle_refused",
      `This bundle is older, or may be. ${older} Give --allow-older to install it all the same.`,
    );
  const bundles = bundlesWith(current?.bundles ?? [], next);
  const application = bundles[0]?.manifest.application;
  if (!application)
    throw new Fault(
      "usage",
      current
        ? `The application's bundle is called ${manifest.name} too. Give the content another name.`
        : "This bundle holds only content. Install one with the application first.",
    );

  // Installing the same bundle again is how a site is repaired, so then every stored file is hashed. A file that
  // this bundle could replace is always hashed.
  const isRepeat = bundles === current?.bundles;
  const { files } = contentsOf(bundles);
  const objects = new Objects(site);
  const carried = new Set(manifest.objects);
  const vouched = new Set(
    isRepeat ? [] : filesOf(current).flatMap(({ sha256 }) => (carried.has(sha256) ? [] : sha256)),
  );
  const lacking = await objects.lacking(sizesOf(Object.values(files)), vouched, prompter.signal);
  const absent = Object.keys(files).filter(
    (path) => lacking.has(files[path]?.sha256 ?? "") && !carried.has(files[path]?.sha256 ?? ""),
  );
  if (absent.length > 0) {
    // Keep the files that this bundle can repair. Otherwise, with two bundles damaged, each would need the other
    // repaired first.
    if (isRepeat) await objects.takeFrom(bundle, lacking, prompter.signal);
    const owner =
      bundles.findLast((installed) => Object.hasOwn(installed.manifest.files, absent[0] ?? ""))?.manifest ?? manifest;
    const advice =
      owner.since.length > 0
        ? `${titleOf(owner)} was made against ${owner.since.join(" and ")}. Install that first, or a full bundle.`
        : `Install ${titleOf(owner)} again.`;
    throw new Fault(
      "conflict",
      `The release needs ${count(absent.length, "file")} that neither this bundle nor the site has whole, such as ${absent[0]}. ${advice}`,
    );
  }
  const fresh = (prefix: string): Stored[] =>
    Object.entries(files).flatMap(([path, file]) => (path.startsWith(prefix) && lacking.has(file.sha256) ? file : []));
  const checks = await preflight(site, settings, {
    application,
    bytes: total([
      ...new Map(fresh("").map((file) => [file.sha256, file])).values(),
      ...Object.values(files).filter(({ executable }) => executable),
    ]),
    imageBytes: total(fresh("images/")),
    hasEnginePackages: Object.keys(files).some((path) => path.startsWith("engine/")),
  });
  if (checks.some(({ status }) => status === "missing")) throw new InstallRefused(checks);
  await request.begin(checks);
  return {
    bundles,
    lacking,
    isNew: !isRepeat || lacking.size > 0 || !(await isWhole(site, current as InstalledRelease, prompter.signal)),
  };
}
