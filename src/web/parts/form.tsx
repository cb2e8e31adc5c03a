import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { refine, useAction } from "../hooks.js";
import { label as labelOf } from "../words.js";
import { type Children, Problem } from "./text.js";

interface Labelled {
  label: string;
  name: string;
  help?: string;
}

function Labelling({
  label,
  help,
  control,
}: Omit<Labelled, "name"> & { control(ids: { id: string; "aria-describedby"?: string }): JSX.Element }): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {control({ id, "aria-describedby": help && `${id}-help` })}
      {help && <small id={`${id}-help`}>{help}</small>}
    </div>
  );
}

export function Field({ label, help, ...input }: Labelled & JSX.IntrinsicElements["input"]): JSX.Element {
  return (
    <Labelling
      label={label}
      help={help}
      control={(ids) => <input autocomplete="off" spellcheck={false} {...ids} {...input} />}
    />
  );
}

export function Area({ label, help, ...area }: Labelled & JSX.IntrinsicElements["textarea"]): JSX.Element {
  return (
    <Labelling
      label={label}
      help={help}
      control={(ids) => <textarea rows={3} spellcheck={false} {...ids} {...area} />}
    />
  );
}

/** An option is its value, or a value and its text. */
export function Choice({
  label,
  help,
  name,
  options,
  chosen,
  onChoose,
}: Labelled & {
  options: (string | [string, string])[];
  chosen?: string | null;
  onChoose?(value: string): void;
}): JSX.Element {
  const pairs = options.map((each) => (typeof each === "string" ? [each, labelOf(each)] : each));
  const [own, setOwn] = useState<string>();
  const value = (onChoose ? chosen : (own ?? chosen)) ?? pairs[0]?.[0];
  return (
    <Labelling
      label={label}
      help={help}
      control={(ids) => (
        <select
          {...ids}
          name={name}
          value={value}
          onChange={(event) => (onChoose ?? setOwn)(event.currentTarget.value)}
        >
          {pairs.map(([each, text]) => (
            <option key={each} value={each}>
              {text}
            </option>
          ))}
        </select>
      )}
    />
  );
}

export function Tick({ label, ...input }: Labelled & JSX.IntrinsicElements["input"]): JSX.Element {
  return (
    <label class="tick">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}

/** Sets the address's `q` shortly after the last key. */
export function Search({ label, value = "" }: { label: string; value?: string }): JSX.Element {
  const [typed, setTyped] = useState(value);
  const sent = useRef(new Set<string>());
  // The address changes a moment later, when more may have been typed. Only a change from elsewhere replaces that.
  useEffect(() => {
    if (!sent.current.delete(value)) setTyped(value);
  }, [value]);
  useEffect(() => {
    const send = (): void => {
      sent.current.add(typed);
      refine({ q: typed });
    };
    const timer = typed === value ? 0 : setTimeout(send, 200);
    return () => clearTimeout(timer);
  }, [typed, value]);
  return (
    <div class="wide">
      <Field
        label={label}
        name="q"
        type="search"
        maxLength={200}
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </div>
  );
}

/** A form's values, by name. */
export class Values {
  constructor(private readonly data: FormData) {}

  text(name: string): string {
    return String(this.data.get(name) ?? "");
  }

  /** Left out of a request when it is empty. */
  optional(name: string): string | undefined {
    return this.text(name).trim() ? this.text(name) : undefined;
  }

  ticked(name: string): boolean {
    return this.data.has(name);
  }

  files(name: string): File[] {
    return this.data.getAll(name).filter((each): each is File => each instanceof File && each.name !== "");
  }
}

/** What a form has changed. Sending the rest too would undo what another person did since the page was opened. */
export function changesTo<T extends object>(shown: T, entered: Partial<T>): Partial<T> {
  const isChanged = ([name, value]: [string, unknown]): boolean =>
    JSON.stringify(value) !== JSON.stringify(shown[name as keyof T]);
  return Object.fromEntries(Object.entries(entered).filter(isChanged)) as Partial<T>;
}

interface FormProps extends Children {
  submit: string;
  onSubmit(values: Values, form: HTMLFormElement): Promise<unknown>;
  beside?: ComponentChildren;
}

/** A refusal is shown in the form, and what was typed stays. */
export function Form({ submit, onSubmit, beside, children }: FormProps): JSX.Element {
  const { busy, problem, act } = useAction();
  const send = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const form = event.currentTarget;
    void act(() => onSubmit(new Values(new FormData(form)), form));
  };
  return (
    <form class="stack" onSubmit={send}>
      {children}
      <Problem text={problem} />
      <div class="row">
        <button type="submit" class="primary" aria-busy={busy}>
          {busy ? "Working…" : submit}
        </button>
        {beside}
      </div>
    </form>
  );
}

function Dialog({ title, onClose, onSubmit, ...form }: FormProps & { title: string; onClose(): void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const close = (): void => dialog.current?.close();
  const [isSending, setSending] = useState(false);
  const hasText = useRef(false);
  useEffect(() => dialog.current?.showModal(), []);
  async function send(values: Values, element: HTMLFormElement): Promise<void> {
    setSending(true);
    await onSubmit(values, element).finally(() => setSending(false));
    close();
  }
  // A stray key must neither discard what was written nor hide the answer to what was sent.
  const holdOpen = (event: Event): void => {
    if (isSending || hasText.current) event.preventDefault();
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      onClose={onClose}
      onCancel={holdOpen}
      onKeyDown={(event) => event.key === "Escape" && holdOpen(event)}
      onInput={({ target }) => {
        hasText.current ||= target instanceof HTMLTextAreaElement;
      }}
    >
      <div class="stack">
        <h2 id={id}>{title}</h2>
        <Form
          {...form}
          onSubmit={send}
          beside={
            <button type="button" disabled={isSending} onClick={close}>
              Close
            </button>
          }
        />
      </div>
    </dialog>
  );
}

/** A button that opens a form, which closes once the server has accepted it. An open form stays open if `isOffered` becomes false. */
export function Ask({
  button,
  look,
  title = button,
  isOffered = true,
  ...form
}: FormProps & { button: string; title?: string; look?: "primary" | "small"; isOffered?: boolean }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <>
      {isOffered && (
        <button type="button" class={look} aria-haspopup="dialog" onClick={() => setOpen(true)}>
          {button}
        </button>
      )}
      {open && <Dialog {...form} title={title} onClose={() => setOpen(false)} />}
    </>
  );
}
