import type { KeyObject } from "node:crypto";
import type { Command } from "commander";
import { Fault } from "../../../base/errors.js";
import { oneLine } from "../../../base/text.js";
import { readPublicKeys } from "../../../bundle/keys.js";
import { fingerprintOf } from "../../../evidence/dsse.js";
import type { RunCommand } from "../../command.js";
import { onSite, type SiteContext } from "./site.js";

const LEAST_DIGITS = 8;

async function change(
  { site, terminal, signal }: SiteContext,
  edit?: (keys: KeyObject[]) => KeyObject[],
): Promise<number> {
  site.owned();
  if (edit) await site.locked(() => site.trust(edit(site.trusted())), signal);
  const keys = site.trusted().map(fingerprintOf);
  terminal.result({ keys }, keys);
  return 0;
}

function without(keys: KeyObject[], given: string): KeyObject[] {
  const start = given.trim().toLowerCase();
  const rest = keys.filter((key) => start.length < LEAST_DIGITS || !fingerprintOf(key).startsWith(start));
  if (rest.length === keys.length)
    throw new Fault(
      "not_found",
      `No trusted key's fingerprint starts with ${oneLine(given)}. Give ${LEAST_DIGITS} digits or more.`,
    );
  if (rest.length === 0) throw new Fault("usage", "That is the only trusted key. Add the next one first.");
  return rest;
}

export function addTrust(command: Command, run: RunCommand): void {
  const trust = command.command("trust").description("the keys whose bundles this site installs");
  onSite(trust.command("list").description("show their fingerprints"), run, (context) => change(context));
  onSite(trust.command("add").description("trust another").argument("<pem>"), run, (context, _, path) =>
    change(context, (keys) => [...keys, ...readPublicKeys(path)]),
  );
  onSite(trust.command("remove").description("stop trusting one").argument("<fingerprint>"), run, (context, _, start) =>
    change(context, (keys) => without(keys, start)),
  );
}
