import type { Store } from "../store/store.js";

/** What this home has handed out for training, by marks. Promotion will not rest on any of it. */
export class Ledger {
  constructor(private readonly store: Store) {}

  note(marks: Iterable<string>, usedBy: string): void {
    const add = this.store.db.prepare("INSERT OR IGNORE INTO training_marks VALUES (?, ?, ?)");
    this.store.audit.atomically(() => {
      for (const mark of marks) add.run(mark, usedBy, Date.now());
    });
  }

  /** The first of these marks that was handed out. */
  find(marks: string[]): { mark: string; usedBy: string; at: number } | undefined {
    const query = this.store.db.prepare<[string], { mark: string; usedBy: string; at: number }>(
      "SELECT mark, used_by AS usedBy, at FROM training_marks WHERE mark = ?",
    );
    return marks.map((mark) => query.get(mark)).find(Boolean);
  }
}
