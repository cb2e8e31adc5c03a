import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { User } from "#api";
import { useAction, useLoad, usePageContext } from "../hooks.js";
import { Ask, Choice, changesTo, Field, Tick, type Values } from "../parts/form.js";
import { type Column, Table } from "../parts/table.js";
import { Heading, Notice, Problem, Status, When } from "../parts/text.js";
import { label, ROLES } from "../words.js";

interface Invited {
  user: User;
  invitation: string;
}

const ROLE_HELP =
  "A viewer reads. An analyst also submits cases. An approver also decides other people's. An admin also runs the appliance.";

export function UsersPage(): JSX.Element {
  const { api } = usePageContext();
  const { value, problem, reload } = useLoad<{ users: User[] }>("/users");
  const [invited, setInvited] = useState<Invited>();
  const action = useAction();
  const invite = (path: string, body?: object): Promise<void> =>
    api.send<Invited>("POST", path, body).then(setInvited).then(reload);
  const pathOf = ({ name }: User): string => `/users/${encodeURIComponent(name)}`;
  const change = (user: User, changes: object): Promise<void> => api.send("PATCH", pathOf(user), changes).then(reload);
  const edit = (user: User) => (values: Values) => {
    const shown = { role: String(user.role), certificate: user.certificate ?? "", disabled: user.state === "disabled" };
    const entered = {
      role: values.text("role"),
      certificate: values.text("certificate"),
      disabled: values.ticked("disabled"),
    };
    return change(user, changesTo(shown, entered));
  };
  const columns: Column<User>[] = [
    [
      "Name",
      ({ name, certificate }) => (
        <>
          <strong>{name}</strong>
          {certificate && <p class="quiet">{certificate}</p>}
        </>
      ),
      "name",
    ],
    ["Role", ({ role }) => label(role)],
    ["State", ({ state }) => <Status of={state} />],
    [
      "Last signed in",
      ({ signedInAt }) => (signedInAt ? <When time={signedInAt} /> : <span class="quiet">Never</span>),
    ],
    [
      "Actions",
      (user) => (
        <div class="row">
          <Ask button="Edit" look="small" title={`Edit ${user.name}`} submit="Save" onSubmit={edit(user)}>
            <Choice label="Role" name="role" options={ROLES} chosen={user.role} help={ROLE_HELP} />
            <Field
              label="Client certificate's subject"
              name="certificate"
              defaultValue={user.certificate ?? ""}
              help="As that person's sign-in page shows it, such as O=Example, CN=name."
            />
            <Tick
              label="Disabled: no sign-in, and no token works"
              name="disabled"
              defaultChecked={user.state === "disabled"}
            />
          </Ask>
          {user.state !== "disabled" && (
            <button type="button" class="small" onClick={() => action.act(() => invite(`${pathOf(user)}/invitation`))}>
              New password link
            </button>
          )}
          {user.state === "locked" && (
            <button type="button" class="small" onClick={() => action.act(() => change(user, { locked: false }))}>
              Unlock
            </button>
          )}
        </div>
      ),
    ],
  ];
  return (
    <>
      <Heading
        title="Users"
        about="Each person sets their own password through a one-time link. Approving a case takes a second person."
      >
        <Ask
          button="Add a user"
          look="primary"
          submit="Add"
          onSubmit={(values) => invite("/users", { name: values.text("name"), role: values.text("role") })}
        >
          <Field label="Name" name="name" required maxLength={64} />
          <Choice label="Role" name="role" options={ROLES} chosen="analyst" help={ROLE_HELP} />
        </Ask>
      </Heading>
      {value && <Table name="Users" rows={value.users} columns={columns} keyOf={({ name }) => name} />}
      {/* Below the table, so that no row moves under the pointer. */}
      <div class="stack pinned">
        <Problem text={problem || action.problem} />
        {invited && (
          <Notice>
            <p>Give this link to {invited.user.name}. It works once, for 24 hours, and is shown only now.</p>
            <code>
              {location.origin}/#/welcome/{invited.invitation}
            </code>
          </Notice>
        )}
      </div>
    </>
  );
}
