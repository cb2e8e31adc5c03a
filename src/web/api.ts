/** The one way to the server. */
export class Api {
  csrf = "";

  constructor(private readonly onSignedOut: () => void) {}

  async #send<T>(method: string, path: string, body?: BodyInit, headers: Record<string, string> = {}): Promise<T> {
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
    if (code === "invalid_api_key") this.onSignedOut();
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

export type Query = Record<string, string | number | undefined>;

export function search(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

export const sourcePath = (name: string): string => `/sources/${encodeURIComponent(name)}`;
export const advisoryPath = (id: string): string => `/advisories/${encodeURIComponent(id)}`;
