import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { SessionInfo, TokenInfo } from "#api";
import { useLoad, usePageContext, useRole } from "../hooks.js";
import { Ask, Choice, Field, type Values } from "../parts/form.js";
import { type Column, Table } from "../parts/table.js";
import { Card, Facts, Heading, Notice, Output, Problem, When } from "../parts/text.js";
import { label, ROLES } from "../words.js";
import { NewPassword, newPassword } from "./sign-in.js";

function Tokens(): JSX.Element {
  const { api, session } = usePageContext();
  const { value, problem, reload } = useLoad<{ tokens: TokenInfo[] }>("/tokens");
  const [made, setMade] = useState<{ token: string }>();
  const make = (values: Values): Promise<void> =>
    api
      .send<{ token: string }>("POST", "/tokens", { name: values.text("name"), role: values.text("role") })
      .then(setMade)
      .then(reload);
  const columns: Column<TokenInfo>[] = [
    [
      "Token",
      ({ name, id }) => (
        <>
          <strong>{name}</strong> <code>{id}</code>
        </>
      ),
      "name",
    ],
    ["Role", ({ role }) => label(role)],
    ["Speaks for", ({ owner }) => owner ?? <span class="quiet">Itself</span>],
    ["Made", ({ createdAt }) => <When time={createdAt} />],
    [
      "Actions",
      ({ id, name, revokedAt }) =>
        revokedAt ? (
          <span class="quiet">Revoked</span>
        ) : (
          <Ask
            button="Revoke"
            look="small"
            title={`Revoke ${name}`}
            submit="Revoke it"
            onSubmit={() => api.send("DELETE", `/tokens/${id}`).then(reload)}
          >
            <p>It stops working at once.</p>
          </Ask>
        ),
    ],
  ];
  return (
    <Card title={session.role === "admin" ? "All API tokens" : "API tokens"}>
      <p class="quiet">
        For scripts. What your token does counts as done by you.{" "}
        <a href="/api/openapi.json" download>
          The OpenAPI description
        </a>{" "}
        lists the routes.
      </p>
      <Problem text={problem} />
      {made && (
        <Notice>
          <p>The token is shown only now.</p>
          <code>{made.token}</code>
        </Notice>
      )}
      {!!value?.tokens.length && <Table name="Tokens" rows={value.tokens} columns={columns} keyOf={({ id }) => id} />}
      <div>
        <Ask button="Make a token" submit="Make it" onSubmit={make}>
          <Field label="What it is for" name="name" required maxLength={100} />
          <Choice label="Role" name="role" options={ROLES.slice(0, ROLES.indexOf(session.role) + 1)} chosen="analyst" />
        </Ask>
      </div>
    </Card>
  );
}

export function AccountPage(): JSX.Element {
  const { api, session, setSession } = usePageContext();
  const key = useLoad<{ publicKey: string; fingerprint: string }>("/evidence-key");
  const [changed, setChanged] = useState(false);
  async function change(values: Values): Promise<void> {
    setSession(
      await api.send<SessionInfo>("PUT", "/session/password", {
        current: values.text("current"),
        password: newPassword(values),
      }),
    );
    setChanged(true);
  }
  return (
    <>
      <Heading
        title="Your account"
        about={`You are ${session.name}, with the role ${session.role}. Your session ends after ${(session.idleSeconds ?? 0) / 60} idle minutes.`}
      >
        <Ask button="Change your password" submit="Change it" onSubmit={change}>
          <Field label="Current password" name="current" type="password" autocomplete="current-password" required />
          <NewPassword />
        </Ask>
      </Heading>
      {changed && (
        <Notice>
          <p>Your password is changed, and your other sessions have ended.</p>
        </Notice>
      )}
      {useRole("analyst") && <Tokens />}
      <Card title="The key that signs evidence">
        <p class="quiet">
          Give it to your change board once. They check evidence with{" "}
          <code>cofferdam evidence verify FILE --trust KEY</code>.
        </p>
        <Problem text={key.problem} />
        <Facts rows={{ "SHA-256": key.value && <code>{key.value.fingerprint}</code> }} />
        <Output title="The public key" text={key.value?.publicKey} />
      </Card>
    </>
  );
}
