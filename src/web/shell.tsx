import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Role } from "#api";
import { type PageAddress, usePageContext } from "./hooks.js";
import type { PageProps } from "./page.js";
import { AccountPage } from "./pages/account.js";
import { AdvisoriesPage, AdvisoryPage } from "./pages/advisories.js";
import { AuditPage } from "./pages/audit.js";
import { CasePage } from "./pages/case/case.js";
import { CasesPage } from "./pages/cases.js";
import { ReportPage, ReportsPage } from "./pages/findings.js";
import { ModelsPage } from "./pages/models.js";
import { ProofsPage } from "./pages/proofs.js";
import { QuestionsPage } from "./pages/questions.js";
import { RunsPage } from "./pages/runs/list.js";
import { RunPage } from "./pages/runs/run.js";
import { SettingsPage } from "./pages/settings.js";
import { SourcePage } from "./pages/source.js";
import { SourcesPage } from "./pages/sources.js";
import { SuppliesPage } from "./pages/supplies.js";
import { TasksPage } from "./pages/tasks.js";
import { UsersPage } from "./pages/users.js";
import { Brand, Heading } from "./parts/text.js";
import { label, ROLES } from "./words.js";

type Page = (props: PageProps) => JSX.Element;
type Section = { path: string; title: string; list: Page; one?: Page; least?: Role };

const MENU: Section[][] = [
  [
    { path: "cases", title: "Cases", list: CasesPage, one: CasePage },
    { path: "questions", title: "Questions", list: QuestionsPage },
    { path: "proofs", title: "Proofs", list: ProofsPage },
    { path: "findings", title: "Findings", list: ReportsPage, one: ReportPage },
    { path: "advisories", title: "Advisories", list: AdvisoriesPage, one: AdvisoryPage },
  ],
  [
    { path: "sources", title: "Sources", list: SourcesPage, one: SourcePage },
    { path: "supplies", title: "Packages and fixes", list: SuppliesPage },
    { path: "tasks", title: "Tasks", list: TasksPage },
    { path: "models", title: "Models and GPUs", list: ModelsPage },
    { path: "runs", title: "Benchmark runs", list: RunsPage, one: RunPage },
  ],
  [
    { path: "users", title: "Users", list: UsersPage, least: "admin" },
    { path: "audit", title: "Audit log", list: AuditPage, least: "admin" },
    { path: "settings", title: "Settings", list: SettingsPage, least: "admin" },
    { path: "account", title: "Your account", list: AccountPage },
  ],
];

const Missing: Page = () => (
  <Heading title="No such page" about="There is nothing at this address that your role can open." />
);

export function applyTheme(theme = localStorage.getItem("theme") ?? "system"): void {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
}

export function Shell({ place }: { place: PageAddress }): JSX.Element {
  const { api, session, setSession } = usePageContext();
  const main = useRef<HTMLElement>(null);
  const [path = "cases", id = ""] = place.parts;
  const menu = MENU.map((group) =>
    group.filter(({ least = "viewer" }) => ROLES.indexOf(session.role) >= ROLES.indexOf(least)),
  );
  const section = menu.flat().find((each) => each.path === path);
  const Current = (id ? section?.one : section?.list) ?? Missing;
  // A screen reader is told of a new page by the focus moving to it.
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path, id]);
  return (
    <div class="shell">
      <header class="side">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <div>
          <Brand />
          <nav aria-label="Pages">
            {menu.map((group) => (
              <ul key={group[0]?.path}>
                {group.map((each) => (
                  <li key={each.path}>
                    <a href={`#/${each.path}`} aria-current={each === section ? "page" : undefined}>
                      {each.title}
                    </a>
                  </li>
                ))}
              </ul>
            ))}
          </nav>
          <div class="who">
            <p>
              <strong>{session.name}</strong> <span class="quiet">{session.role}</span>
            </p>
            <select
              aria-label="Colours"
              value={document.documentElement.dataset.theme}
              onChange={(event) => applyTheme(event.currentTarget.value)}
            >
              {["system", "light", "dark"].map((theme) => (
                <option key={theme} value={theme}>
                  {label(theme)} colours
                </option>
              ))}
            </select>
            <button
              type="button"
              onClick={() =>
                api.send("DELETE", "/session").then(
                  () => setSession(null),
                  (error: Error) => alert(`You are still signed in. ${error.message}`),
                )
              }
            >
              Sign out
            </button>
          </div>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Current key={`${path}/${id}`} id={id} query={place.query} />
      </main>
    </div>
  );
}
