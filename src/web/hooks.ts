import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Role, SessionInfo } from "#api";
import { type Api, type Query, search } from "./api.js";
import { ROLES } from "./words.js";

export interface PageContext {
  api: Api;
  session: SessionInfo;
  setSession(session: SessionInfo | null): void;
  /** After a change to the banners. */
  reloadSite(): void;
}

export const PageContextProvider = createContext<PageContext>(undefined as never);
export const usePageContext = (): PageContext => useContext(PageContextProvider);
export const useRole = (least: Role): boolean => ROLES.indexOf(usePageContext().session.role) >= ROLES.indexOf(least);

export interface Fetched<T> {
  value: T | undefined;
  problem: string;
  reload(): void;
}

/** What the server has at `path`, asked for again every `refreshMs`. The old value stays until the new one comes. */
export function useLoad<T>(path: string, refreshMs?: number): Fetched<T> {
  const { api } = usePageContext();
  const [state, setState] = useState<Omit<Fetched<T>, "reload">>({ value: undefined, problem: "" });
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    let isActive = true;
    let timer = 0;
    const load = async (passive: boolean): Promise<void> => {
      const next = await api.get<T>(path, passive).then(
        (value) => ({ value, problem: "" }),
        (error: Error) => ({ problem: error.message }),
      );
      if (!isActive) return;
      setState((old) => ({ ...old, ...next }));
      if (refreshMs) timer = window.setTimeout(load, refreshMs, true);
    };
    void load(reloads > 0);
    return () => {
      isActive = false;
      clearTimeout(timer);
    };
  }, [api, path, refreshMs, reloads]);
  return { ...state, reload: () => setReloads((old) => old + 1) };
}

/** Work that a person starts, with whether it is under way and why it last failed. */
export function useAction(): { busy: boolean; problem: string; act(work: () => Promise<unknown>): Promise<void> } {
  const [state, setState] = useState({ busy: false, problem: "" });
  const act = async (work: () => Promise<unknown>): Promise<void> => {
    if (state.busy) return;
    setState({ busy: true, problem: "" });
    const problem = await work().then(
      () => "",
      (error: Error) => error.message,
    );
    setState({ busy: false, problem });
  };
  return { ...state, act };
}

export interface PageAddress {
  parts: string[];
  query: Record<string, string>;
}

function currentAddress(): PageAddress {
  const [, path = "", rest] = /^#?([^?]*)\??(.*)/s.exec(location.hash) ?? [];
  const decoded = (part: string): string =>
    new URLSearchParams(`part=${part.replace(/[+&]/g, encodeURIComponent)}`).get("part") ?? "";
  return { parts: path.split("/").filter(Boolean).map(decoded), query: Object.fromEntries(new URLSearchParams(rest)) };
}

export function usePageAddress(): PageAddress {
  const [address, setAddress] = useState(currentAddress);
  useEffect(() => {
    const onHashChange = (): void => setAddress(currentAddress());
    addEventListener("hashchange", onHashChange);
    onHashChange();
    return () => removeEventListener("hashchange", onHashChange);
  }, []);
  return address;
}

export function go(path: string): void {
  location.hash = path;
}

/** Filters live in the address, so that a list can be bookmarked and Back returns to it. A new filter starts at the first page. */
export function refine(changes: Query): void {
  const path = location.hash.slice(1).split("?")[0] || "/";
  const query = search({ ...currentAddress().query, offset: undefined, before: undefined, ...changes });
  location.replace(`#${path}${query}`);
}
