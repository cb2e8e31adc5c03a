import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { SessionInfo, SiteInfo } from "#api";
import type { Api } from "../api.js";
import { Field, Form, Tick, type Values } from "../parts/form.js";
import { Brand, type Children, Heading, Problem } from "../parts/text.js";

interface SignInProps {
  api: Api;
  site: SiteInfo;
  onSession(session: SessionInfo): void;
}

const SignInFrame = ({ title, children }: { title: string } & Children): JSX.Element => (
  <main class="sign-in-frame">
    <Brand />
    <div class="card stack">
      <Heading title={title} />
      {children}
    </div>
  </main>
);

function Consent({ consent }: SiteInfo): JSX.Element | null {
  return consent ? (
    <div>
      <p class="notice plain prose">{consent}</p>
      <Tick name="consent" label="I have read this notice, and accept it" required />
    </div>
  ) : null;
}

export function NewPassword(): JSX.Element {
  const common = { type: "password", autocomplete: "new-password", required: true } as const;
  return (
    <>
      <Field
        label="New password"
        name="password"
        {...common}
        help="At least 15 characters. Several unrelated words make a good one."
      />
      <Field label="The same again" name="again" {...common} />
    </>
  );
}

export function newPassword(values: Values): string {
  if (values.text("password") !== values.text("again")) throw new Error("The two passwords differ.");
  return values.text("password");
}

export function SignIn({ api, site, onSession }: SignInProps): JSX.Element {
  const [byPassword, setByPassword] = useState(!site.certificateUser);
  const signIn = (values: Values): Promise<void> =>
    api
      .send<SessionInfo>("POST", byPassword ? "/session" : "/session/certificate", {
        name: values.text("name"),
        password: values.text("password"),
        consent: values.ticked("consent"),
      })
      .then(onSession);
  return (
    <SignInFrame title="Sign in">
      {!site.hasAdministrator && (
        <p class="notice warn">
          There is no administrator yet. Open the one-time link that the server printed when it started.
        </p>
      )}
      <Form
        submit={byPassword ? "Sign in" : `Sign in as ${site.certificateUser}`}
        onSubmit={signIn}
        beside={
          !byPassword && (
            <button type="button" onClick={() => setByPassword(true)}>
              Use a password
            </button>
          )
        }
      >
        {byPassword && <Field label="Name" name="name" autocomplete="username" required />}
        {byPassword && (
          <Field label="Password" name="password" type="password" autocomplete="current-password" required />
        )}
        <Consent {...site} />
      </Form>
      {site.certificate && (
        <p class="quiet">
          Your certificate: <code>{site.certificate}</code>
        </p>
      )}
    </SignInFrame>
  );
}

export function Welcome({ api, site, onSession, secret }: SignInProps & { secret: string }): JSX.Element {
  const [invited, setInvited] = useState<{ name: string | null }>();
  const [problem, setProblem] = useState("");
  useEffect(
    () =>
      void api
        .send<{ name: string | null }>("POST", "/invitation", { secret })
        .then(setInvited, (error: Error) => setProblem(error.message)),
    [api, secret],
  );
  async function accept(values: Values): Promise<void> {
    onSession(
      await api.send<SessionInfo>("POST", "/invitation/accept", {
        secret,
        name: values.text("name"),
        password: newPassword(values),
        consent: values.ticked("consent"),
      }),
    );
    location.replace("#/cases");
  }
  return (
    <SignInFrame title={invited?.name === null ? "Become the first administrator" : "Set your password"}>
      <Problem text={problem} />
      {problem && <a href="#/cases">Sign in</a>}
      {invited && (
        <Form submit="Save and sign in" onSubmit={accept}>
          <Field
            label="Name"
            name="name"
            autocomplete="username"
            required
            defaultValue={invited.name ?? ""}
            readOnly={invited.name !== null}
          />
          <NewPassword />
          <Consent {...site} />
        </Form>
      )}
    </SignInFrame>
  );
}
