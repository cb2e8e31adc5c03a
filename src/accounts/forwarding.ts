import { hostname } from "node:os";
import { messageOf } from "../base/errors.js";
import type { Guard } from "../net/guard.js";
import { type SyslogCollector, sendSyslog } from "../net/syslog.js";
import type { AuditEntry } from "../store/audit.js";
import type { Store } from "../store/store.js";

const BATCH = 500;
/** The facility `log audit`, with the severities notice and warning. */
const PRIORITY = { done: 13 * 8 + 5, refused: 13 * 8 + 4 };

/** RFC 5424. The message is the entry as JSON in ASCII, so that it holds no line break and needs no byte-order mark. */
export function syslogLine(entry: AuditEntry): string {
  const json = JSON.stringify(entry).replace(
    /[^ -~]/g,
    (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return `<${PRIORITY[entry.outcome]}>1 ${entry.at} ${hostname().replace(/[^!-~]/g, "") || "-"} cofferdam - ${entry.action} - ${json}`;
}

/** Sends each audit entry to a collector at least once, in order. Entries wait in the store while it is down. */
export class Forwarder {
  problem: string | null = null;
  readonly #settingKey: string;

  constructor(
    private readonly store: Store,
    private readonly guard: Guard,
    private readonly collector: SyslogCollector,
  ) {
    this.#settingKey = `forwarded to ${collector.url.href}`;
  }

  #lastSentSeq(): number {
    return this.store.settings.recall<number>(this.#settingKey) ?? 0;
  }

  get status(): { collector: string; waiting: number; problem: string | null } {
    return {
      collector: this.collector.url.href,
      waiting: this.store.audit.head().seq - this.#lastSentSeq(),
      problem: this.problem,
    };
  }

  async flush(): Promise<void> {
    try {
      let batch = this.store.audit.after(this.#lastSentSeq(), BATCH);
      while (batch.length > 0) {
        await sendSyslog(this.guard, this.collector, batch.map(syslogLine));
        this.store.settings.remember(this.#settingKey, batch.at(-1)?.seq);
        batch = this.store.audit.after(this.#lastSentSeq(), BATCH);
      }
      this.problem = null;
    } catch (error) {
      this.problem = messageOf(error);
      throw error;
    }
  }
}
