// Buttons, forms and dialogs that do something on the server, and say how it went.
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../lib/format.ts';

const TOAST_MILLIS = 5000;

/** A failure stays until it is dismissed. */
export function toast(text: string, failed = false): void {
  const note = Object.assign(document.createElement('button'), {
    textContent: text,
    className: failed ? 'toast failed' : 'toast',
    title: 'Dismiss',
    onclick: () => note.remove(),
  });
  document.getElementById('toasts')?.replaceChildren(note);
  if (!failed) setTimeout(() => note.remove(), TOAST_MILLIS);
}

interface ButtonProps {
  action: () => Promise<unknown>;
  children: ComponentChildren;
  done?: string;
  /** It is asked first, with what the action will cost. */
  confirm?: { title: string; text: string };
  label?: string;
  primary?: boolean;
  small?: boolean;
  disabled?: boolean;
}

export function Button(props: ButtonProps): VNode {
  const [busy, setBusy] = useState(false);
  const [asking, setAsking] = useState(false);
  async function act() {
    await props.action();
    if (props.done) toast(props.done);
  }
  function click() {
    if (props.confirm) return setAsking(true);
    if (busy) return;
    setBusy(true);
    act()
      .catch((error: unknown) => toast(messageOf(error), true))
      .finally(() => setBusy(false));
  }
  return (
    <>
      <button
        type="button"
        class={[props.primary && 'primary', props.small && 'small'].filter(Boolean).join(' ')}
        aria-label={props.label}
        aria-busy={busy}
        disabled={props.disabled}
        onClick={click}
      >
        {props.children}
      </button>
      {asking && props.confirm && (
        <Dialog title={props.confirm.title} onClose={() => setAsking(false)}>
          <Form
            submit={props.children}
            danger
            onCancel={() => setAsking(false)}
            action={() => act().then(() => setAsking(false))}
          >
            <p>{props.confirm.text}</p>
          </Form>
        </Dialog>
      )}
    </>
  );
}

interface FormProps {
  submit: ComponentChildren;
  action: (values: FormData, form: HTMLFormElement) => Promise<unknown>;
  children?: ComponentChildren;
  onCancel?: () => void;
  inline?: boolean;
  danger?: boolean;
  disabled?: boolean;
}

/** After a refusal, what was typed is still there. */
export function Form(props: FormProps): VNode {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  async function submit(form: HTMLFormElement) {
    setBusy(true);
    setError(undefined);
    try {
      await props.action(new FormData(form), form);
    } catch (cause) {
      setError(messageOf(cause));
    }
    setBusy(false);
  }
  return (
    <form
      class={props.inline ? 'inline' : undefined}
      autocomplete="off"
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) void submit(event.currentTarget);
      }}
    >
      {props.children}
      <div class={props.onCancel ? 'row end' : 'row'}>
        {props.onCancel && (
          <button type="button" onClick={props.onCancel}>
            Cancel
          </button>
        )}
        <button class={props.danger ? 'danger' : 'primary'} aria-busy={busy} disabled={props.disabled}>
          {props.submit}
        </button>
      </div>
      {error && (
        <p class="problem" role="alert">
          {error}
        </p>
      )}
    </form>
  );
}

export function Field(props: { label: string; hint?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <div class="field">
      <label>
        <span>{props.label}</span>
        {props.children}
      </label>
      {props.hint && <small>{props.hint}</small>}
    </div>
  );
}

export function Check(props: { name: string; value?: string; checked?: boolean; children: ComponentChildren }): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={props.name} value={props.value ?? 'on'} defaultChecked={props.checked} />
      <span>{props.children}</span>
    </label>
  );
}

export function Dialog(props: { title: string; onClose: () => void; children: ComponentChildren }): VNode {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    element.current?.showModal();
    return () => void setTimeout(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  return (
    <dialog ref={element} aria-labelledby={id} onClose={props.onClose}>
      <h2 id={id}>{props.title}</h2>
      {props.children}
    </dialog>
  );
}
