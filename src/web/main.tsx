import { type JSX, render } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { SessionInfo, SiteInfo } from "#api";
import { Api } from "./api.js";
import { PageContextProvider, usePageAddress } from "./hooks.js";
import { SignIn, Welcome } from "./pages/sign-in.js";
import { Problem } from "./parts/text.js";
import { applyTheme, Shell } from "./shell.js";

const CHECK_MS = 20_000;
const BANNER_MS = 5000;

/** Typing counts as activity, so that a long edit does not end the session. Left alone, the page locks when the session ends. */
function watchSession(api: Api): () => void {
  let active = false;
  const markActive = (): void => {
    active = true;
  };
  const timer = setInterval(() => {
    api.refreshSession(!active).catch(() => undefined);
    active = false;
  }, CHECK_MS);
  for (const name of ["keydown", "pointerdown", "wheel"]) addEventListener(name, markActive);
  return () => {
    clearInterval(timer);
    for (const name of ["keydown", "pointerdown", "wheel"]) removeEventListener(name, markActive);
  };
}

function App(): JSX.Element {
  const [session, setSession] = useState<SessionInfo | null>();
  const [site, setSite] = useState<SiteInfo>();
  const [problem, setProblem] = useState("");
  const api = useMemo(() => new Api(setSession), []);
  const address = usePageAddress();
  const reloadSite = (): void =>
    void api.get<SiteInfo>("/site").then(setSite, (error: Error) => setProblem(error.message));
  api.csrf = session?.csrf ?? "";
  api.name = session?.name ?? "";
  useEffect(() => void api.get<SessionInfo>("/session").then(setSession, () => setSession(null)), [api]);
  useEffect(() => (session ? watchSession(api) : undefined), [api, session]);
  // A new classification must reach the pages that are open.
  useEffect(() => {
    reloadSite();
    const timer = setInterval(reloadSite, BANNER_MS);
    return () => clearInterval(timer);
  }, [api, session]);

  if (!site || session === undefined)
    return (
      <main class="sign-in-frame">
        <Problem text={problem} />
      </main>
    );
  const banner = (name: string): JSX.Element | "" =>
    site.classification && (
      <aside class="banner" aria-label={name} data-colour={site.classificationColour}>
        {site.classification}
      </aside>
    );
  const [first, secret = ""] = address.parts;
  const signInProps = { api, site, onSession: setSession };
  function page(): JSX.Element {
    if (first === "welcome") return <Welcome key={secret} {...signInProps} secret={secret} />;
    if (!session) return <SignIn {...signInProps} />;
    return (
      <PageContextProvider.Provider value={{ api, session, setSession, reloadSite }}>
        <Shell place={address} />
      </PageContextProvider.Provider>
    );
  }
  return (
    <div class="frame">
      {banner("Classification")}
      {page()}
      {banner("Classification, repeated")}
    </div>
  );
}

applyTheme();
render(<App />, document.body);
