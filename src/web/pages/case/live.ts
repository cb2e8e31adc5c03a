import { useEffect, useState } from "preact/hooks";
import type { Case, CaseEvent, CaseLine } from "#api";
import { useVisit } from "../../hooks.js";

const BATCH = 500;
const RUNNING_MS = 700;
const RESTING_MS = 4000;

export const isLive = ({ state }: CaseLine): boolean => state === "queued" || state === "running";

interface Followed {
  shown?: Case;
  events: CaseEvent[];
  problem: string;
}

/** Follows a case. It asks for new events only, and for the whole case when that has changed. */
export function useCase(id: string): Followed & { reload(): void } {
  const { api } = useVisit();
  const [state, setState] = useState<Followed>({ events: [], problem: "" });
  const [round, setRound] = useState(0);
  useEffect(() => {
    const path = `/cases/${encodeURIComponent(id)}`;
    let wanted = true;
    let timer = 0;
    let now = state;
    async function step(passive: boolean): Promise<void> {
      let more = false;
      try {
        const news = await api.get<{ case: CaseLine; events: CaseEvent[] }>(
          `${path}/events?after=${now.events.at(-1)?.id ?? 0}&limit=${BATCH}`,
          passive,
        );
        const same = now.shown?.updatedAt === news.case.updatedAt && now.shown.state === news.case.state;
        now = {
          shown: same ? now.shown : await api.get<Case>(path, true),
          events: [...now.events, ...news.events],
          problem: "",
        };
        more = news.events.length === BATCH;
      } catch (error) {
        now = { ...now, problem: (error as Error).message };
      }
      if (!wanted) return;
      setState(now);
      timer = window.setTimeout(step, more ? 0 : now.shown && isLive(now.shown) ? RUNNING_MS : RESTING_MS, true);
    }
    void step(false);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [api, id, round]);
  return { ...state, reload: () => setRound((old) => old + 1) };
}
