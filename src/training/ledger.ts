import type { Store } from "../store/store.js";

const HELD = "held out: ";

/** By marks, what this home has handed out for training, and what it has judged promotions on. The two stay apart. */
export class TrainingLedger {
  constructor(private readonly store: Store) {}

  note(marks: Iterable<string>, usedBy: string): void {
    const add = this.store.db.prepare("INSERT OR IGNORE INTO training_marks VALUES (?, ?, ?)");
    this.store.audit.atomically(() => {
      for (const mark of marks) add.run(mark, usedBy, Date.now());
    });
  }

  holdOut(marks: string[], usedBy: string): void {
    this.note(
      marks.map((mark) => HELD + mark),
      usedBy,
    );
  }

  heldOut(): { mark: string; usedBy: string }[] {
    return this.store.db
      .prepare<[string], { mark: string; usedBy: string }>(
        "SELECT mark, used_by AS usedBy FROM training_marks WHERE instr(mark, ?) = 1",
      )
      .all(HELD)
      .map(({ mark, usedBy }) => ({ mark: mark.slice(HELD.length), usedBy }));
  }

  /** The first of these marks that was handed out. */
  find(marks: string[]): { mark: string; usedBy: string; at: number } | undefined {
    const query = this.store.db.prepare<[string], { mark: string; usedBy: string; at: number }>(
      "SELECT mark, used_by AS usedBy, at FROM training_marks WHERE mark = ?",
    );
    return marks.map((mark) => query.get(mark)).find(Boolean);
  }
}
