/** Works through items, some at once. The first failure stops the others from starting, and is thrown once all have ended. */
export async function inParallel<T>(items: T[], width: number, work: (item: T) => Promise<void>): Promise<void> {
  let next = 0;
  const lane = async (): Promise<void> => {
    try {
      while (next < items.length) await work(items[next++] as T);
    } catch (error) {
      next = items.length;
      throw error;
    }
  };
  for (const ended of await Promise.allSettled(Array.from({ length: width }, lane)))
    if (ended.status === "rejected") throw ended.reason;
}
