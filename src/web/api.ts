import type { SessionInfo } from "#api";

/** Every request to the server goes through this class. */
export class Api {
  csrf = "";

  /** Whom the page shows as signed in. */
  name = "";

  constructor(private readonly onSession: (session: SessionInfo | null) => void) {}

  /** Takes up a session that another tab has begun. True if it is a new one of the same person. */
  async refreshSession(passive: boolean): Promise<boolean> {
    const session = await this.get<SessionInfo>("/session", passive);
    if (session.csrf === this.csrf) return false;
    const isSamePerson = session.name === this.name;
    this.csrf = session.csrf ?? "";
    this.onSession(session);
    return isSamePerson;
  }

  async #send<T>(method: string, path: string, body?: BodyInit, headers: Record<string, string> = {}): Promise<T> {
    const sender = this.name;
    const response = await fetch(`/api${path}`, {
      method,
      body,
      headers: { "x-csrf-token": this.csrf, ...headers },
    }).catch(() => {
      throw new Error("The appliance does not answer. Nothing that it had accepted is lost.");
    });
    const answer: unknown = await response.json().catch(() => undefined);
    if (response.ok) return answer as T;
    const { code, message = `The appliance answered ${response.status}.` } =
      (answer as { error?: Record<string, string> } | undefined)?.error ?? {};
    if (code === "invalid_api_key") this.onSession(null);
    if (code === "cross_site" && sender) {
      if (await this.refreshSession(false)) return this.#send(method, path, body, headers);
      throw new Error("Another person has signed in from this browser, so nothing was sent. Check who, and try again.");
    }
    throw new Error(message);
  }

  /** A `passive` request, which the page makes by itself, does not keep the session alive. */
  get<T>(path: string, passive = false): Promise<T> {
    return this.#send("GET", path, undefined, passive ? { "x-passive": "1" } : {});
  }

  send<T>(method: "POST" | "PUT" | "PATCH" | "DELETE", path: string, body: object = {}): Promise<T> {
    return this.#send(method, path, JSON.stringify(body), { "content-type": "application/json" });
  }

  upload<T>(path: string, file: File, query: Query = {}, method = "POST"): Promise<T> {
    return this.#send(method, path + search({ ...query, filename: file.name }), file, {
      "content-type": "application/octet-stream",
    });
  }
}

/** Sends each file, whatever becomes of the others. Then it throws if any was refused, and names those. */
export async function uploadEach<T>(
  files: File[],
  upload: (file: File) => Promise<T>,
  onTaken: (answers: T[]) => void,
): Promise<void> {
  const answers: T[] = [];
  const problems: string[] = [];
  for (const file of files) {
    try {
      answers.push(await upload(file));
      onTaken([...answers]);
    } catch (error) {
      problems.push(`${file.name}: ${(error as Error).message}`);
    }
  }
  if (problems.length === 0) return;
  const taken = files.length > 1 ? [`${answers.length} of the ${files.length} files were taken. These were not:`] : [];
  throw new Error([...taken, ...problems].join("\n"));
}

export type Query = Record<string, string | number | undefined>;

export function search(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

export const sourcePath = (name: string): string => `/sources/${encodeURIComponent(name)}`;
export const advisoryPath = (id: string): string => `/advisories/${encodeURIComponent(id)}`;
