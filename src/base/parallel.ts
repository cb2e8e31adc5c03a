import pLimit from "p-limit";

/** Works through items, some at once. The first failure stops the others from starting, and is thrown once all have ended. */
export async function inParallel<T>(items: T[], width: number, work: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  const limit = pLimit(width);
  const run = async (item: T): Promise<void> => {
    try {
      if (failures.length === 0) await work(item);
    } catch (error) {
      failures.push(error);
    }
  };
  await Promise.all(items.map((item) => limit(run, item)));
  if (failures.length > 0) throw failures[0];
}
