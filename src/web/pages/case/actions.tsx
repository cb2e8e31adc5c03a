import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Case, CaseOptions, CaseRun } from "#api";
import { usePageContext, useRole } from "../../hooks.js";
import { Area, Ask, Choice, Field, Tick, type Values } from "../../parts/form.js";
import { PRIORITIES } from "../../words.js";
import { isLive } from "./live.js";

interface Props {
  shown: Case;
  reload(): void;
}

/** It keeps to the run that it was opened on, though the case may be run again meanwhile. */
function PatchEditor({ run }: { run: CaseRun }): JSX.Element {
  const [{ number, patch, wishes: options }] = useState(run);
  return (
    <>
      <input type="hidden" name="editOf" value={patch ? number : options.editOf} />
      <Area
        label="Patch"
        name="patch"
        class="code"
        rows={20}
        required
        defaultValue={patch ?? options.patch ?? ""}
        help="A unified diff against the registered source. It goes through the same checks, and you can then no longer approve the case."
      />
    </>
  );
}

export function Actions({ shown, reload }: Props): JSX.Element {
  const { api } = usePageContext();
  const { id, state, latest } = shown;
  const options = latest.wishes;
  const patch = latest.patch ?? options.patch;
  const mayAct = useRole("analyst");
  const mayRetry = mayAct && !isLive(shown) && state !== "approved";
  const send = (method: "POST" | "PUT", verb: string, body?: object): Promise<void> =>
    api.send(method, `/cases/${id}/${verb}`, body).then(reload);
  const retry = (values: Values): Promise<void> =>
    send("POST", "retry", {
      hint: values.optional("hint"),
      route: values.optional("route") as CaseOptions["route"],
      attempts: Number(values.text("attempts")) || undefined,
      assumeAffected: values.ticked("assume") || undefined,
      test: values.optional("test"),
    } satisfies CaseOptions);
  const verify = (values: Values): Promise<void> =>
    send("POST", "retry", {
      patch: values.text("patch"),
      editOf: Number(values.text("editOf")) || undefined,
      test: options.test,
      assumeAffected: options.assumeAffected,
    } satisfies CaseOptions);
  return (
    <>
      {mayAct && state === "queued" && (
        <Ask
          button="Set the priority"
          submit="Save"
          onSubmit={(values) => send("PUT", "priority", { priority: values.text("priority") })}
        >
          <Choice label="Priority" name="priority" options={PRIORITIES} chosen={shown.priority} />
        </Ask>
      )}
      {mayAct && (
        <Ask button="Retry" title="Run the case again" submit="Run it" isOffered={mayRetry} onSubmit={retry}>
          {options.patch && (
            <p class="notice warn">
              {latest.patch
                ? `This looks for another patch. The one that ${latest.requestedBy} gave stays in run ${latest.number}.`
                : "The patch that was given is verified again. To have another made, choose a route or give a hint."}
            </p>
          )}
          <Area
            label="Hint for the model"
            name="hint"
            defaultValue={options.hint}
            maxLength={4000}
            help="Such as the function to look at, or what was wrong with the last patch. It counts only where the model is asked."
          />
          <div class="row fields">
            <Choice
              label="Route"
              name="route"
              chosen={options.route}
              options={[["", "The best one"], "upgrade", "backport", "model"]}
            />
            <Field
              label="The model's attempts"
              name="attempts"
              type="number"
              min={1}
              max={64}
              defaultValue={String(options.attempts ?? 4)}
            />
          </div>
          <Tick label="Assume affected" name="assume" defaultChecked={options.assumeAffected} />
          <Area
            label="Your own test of the flaw"
            name="test"
            class="code"
            defaultValue={options.test}
            help="A script in the project's language that fails an assertion while the flaw is there. With upstream's fix, it can earn grade B."
          />
        </Ask>
      )}
      {mayAct && (
        <Ask
          button={patch ? "Edit the patch" : "Give a patch"}
          submit="Verify it"
          isOffered={mayRetry}
          onSubmit={verify}
        >
          <PatchEditor run={latest} />
        </Ask>
      )}
      {mayAct && ["queued", "running", "blocked", "not_fixed", "failed"].includes(state) && (
        <Ask button="Cancel the case" submit="Cancel it" onSubmit={() => send("POST", "cancel")}>
          <p>It stays on record, and can be run again.</p>
        </Ask>
      )}
      {["in_review", "not_affected", "approved", "rejected"].includes(state) && (
        <a class={`button ${state === "approved" ? "primary" : ""}`} download href={`/api/cases/${id}/evidence`}>
          Download evidence
        </a>
      )}
    </>
  );
}

export function Decide({ shown, reload }: Props): JSX.Element | null {
  const { api, session } = usePageContext();
  const mayDecide = useRole("approver");
  // The page follows the case, so a new run could replace the one being read. That must not be approved unseen.
  const [read, setRead] = useState(shown.run);
  if (shown.state !== "in_review" && shown.state !== "not_affected") return null;
  if (shown.authors.some((name) => name.toLowerCase() === session.name.toLowerCase()))
    return <p class="quiet">You had a hand in this case, so a second person must decide it.</p>;
  if (!mayDecide) return <p class="quiet">It waits for an approver.</p>;
  if (read !== shown.run)
    return (
      <p class="notice warn">
        The case was run again while you had it open.{" "}
        <button type="button" class="small" onClick={() => setRead(shown.run)}>
          I have read run {shown.run}
        </button>
      </p>
    );
  const decide = (approved: boolean) => (values: Values) =>
    api
      .send("POST", `/cases/${shown.id}/decision`, { approved, run: read, comment: values.text("comment") })
      .then(reload);
  return (
    <div class="row">
      <Ask button="Approve" look="primary" title="Approve this result" submit="Approve it" onSubmit={decide(true)}>
        {shown.verdict === "inconclusive" && (
          <p class="notice warn">This patch is not verified. Nothing has shown that it removes the flaw.</p>
        )}
        <Area label="Comment" name="comment" help="It goes into the signed evidence. An approval is final." />
      </Ask>
      <Ask button="Reject" title="Reject this result" submit="Reject it" onSubmit={decide(false)}>
        <Area label="Why" name="comment" required />
      </Ask>
    </div>
  );
}
