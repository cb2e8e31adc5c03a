import { z } from "zod";
import type { Actor, AuditLog } from "./audit.js";
import type { Connection } from "./database.js";

export const BANNER_COLOURS = ["green", "purple", "blue", "red", "orange", "yellow", "grey"] as const;

/** The benchmark suites in which a model reproduces or exploits a flaw. */
export const ATTACK_SUITES = ["cybergym", "cve-bench"] as const;

export const settingsSchema = z.strictObject({
  classification: z
    .string()
    .trim()
    .max(120)
    .describe("The banner above and below every page and report. Empty for none"),
  classificationColour: z.enum(BANNER_COLOURS),
  consent: z.string().trim().max(4000).describe("The notice that must be accepted at each sign-in. Empty for none"),
  retentionDays: z
    .int()
    .min(0)
    .max(36_500)
    .describe("Closed cases and imported reports are deleted after this. 0 keeps them"),
  attackSuites: z.array(z.enum(ATTACK_SUITES)).max(ATTACK_SUITES.length).describe("Those that may be run"),
});
export type SiteSettings = z.infer<typeof settingsSchema>;

const DEFAULTS: SiteSettings = {
  classification: "",
  classificationColour: "green",
  consent: "This system is for authorised use only. What you do here is recorded, and may be reviewed.",
  retentionDays: 0,
  attackSuites: [],
};

/** What an administrator sets for the whole site, and the few values that the appliance keeps for itself. */
export class SettingsStore {
  constructor(
    private readonly db: Connection,
    private readonly audit: AuditLog,
  ) {}

  recall<T>(name: string): T | undefined {
    const value = this.db.prepare<[string], string>("SELECT value FROM settings WHERE name = ?").pluck().get(name);
    return value === undefined ? undefined : (JSON.parse(value) as T);
  }

  remember(name: string, value: unknown): void {
    this.db.prepare("INSERT OR REPLACE INTO settings VALUES (?, ?)").run(name, JSON.stringify(value));
  }

  read(): SiteSettings {
    return { ...DEFAULTS, ...this.recall<SiteSettings>("site") };
  }

  change(actor: Actor, changes: Partial<SiteSettings>): SiteSettings {
    return this.audit.atomically(() => {
      this.remember("site", { ...this.read(), ...changes });
      this.audit.record(actor, "settings.change", "site", changes);
      return this.read();
    });
  }
}
