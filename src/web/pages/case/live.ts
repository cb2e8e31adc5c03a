import { useEffect, useState } from "preact/hooks";
import type { Case, CaseEvent, CaseLine } from "#api";
import { usePageContext } from "../../hooks.js";

const BATCH = 500;
const RUNNING_MS = 700;
const IDLE_MS = 4000;

export const isLive = ({ state }: CaseLine): boolean => state === "queued" || state === "running";

interface Followed {
  shown?: Case;
  events: CaseEvent[];
  problem: string;
}

/** Follows a case. It asks for new events only, and for the whole case when that has changed. */
export function useCase(id: string): Followed & { reload(): void } {
  const { api } = usePageContext();
  const [state, setState] = useState<Followed>({ events: [], problem: "" });
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    const path = `/cases/${encodeURIComponent(id)}`;
    let isActive = true;
    let timer = 0;
    let current = state;
    async function poll(passive: boolean): Promise<void> {
      let more = false;
      try {
        const update = await api.get<{ case: CaseLine; events: CaseEvent[] }>(
          `${path}/events?after=${current.events.at(-1)?.id ?? 0}&limit=${BATCH}`,
          passive,
        );
        const same = current.shown?.updatedAt === update.case.updatedAt && current.shown.state === update.case.state;
        current = {
          shown: same ? current.shown : await api.get<Case>(path, true),
          events: [...current.events, ...update.events],
          problem: "",
        };
        more = update.events.length === BATCH;
      } catch (error) {
        current = { ...current, problem: (error as Error).message };
      }
      if (!isActive) return;
      setState(current);
      const interval = current.shown && isLive(current.shown) ? RUNNING_MS : IDLE_MS;
      timer = window.setTimeout(poll, more ? 0 : interval, true);
    }
    void poll(false);
    return () => {
      isActive = false;
      clearTimeout(timer);
    };
  }, [api, id, reloads]);
  return { ...state, reload: () => setReloads((old) => old + 1) };
}
