// The small pieces that pages are laid out with.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { relative } from '../lib/format.ts';
import type { Loaded, Pages } from '../lib/hooks.ts';
import { Button } from './actions.tsx';

export interface Parent {
  children?: ComponentChildren;
}

const TONES: [string, RegExp][] = [
  ['good', /^(running|succeeded|healthy|active|allowed|exit 0|serving|current)$/],
  ['bad', /^(failed|error|blocked|revoked|exit \d+)$/],
  ['busy', /^(pending|stopping|paused|warning|initializing)$/],
];

export function Status({ value }: { value: string }): VNode {
  const label = value.toLowerCase();
  return <span class={`status ${TONES.find(([, pattern]) => pattern.test(label))?.[0] ?? ''}`}>{label}</span>;
}

export function Time({ value }: { value: number | string }): VNode {
  const date = new Date(value);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {relative(date.getTime())}
    </time>
  );
}

export function Heading({ title, note, children }: Parent & { title: string; note?: ComponentChildren }): VNode {
  useEffect(() => void (document.title = `${title} · Glovebox`), [title]);
  return (
    <div class="heading">
      <div>
        <h1>{title}</h1>
        {note && <p class="facts">{note}</p>}
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

export function Card({ title, note, children }: Parent & { title: string; note?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      {note && <p class="quiet">{note}</p>}
      {children}
    </section>
  );
}

export function Empty({ title, children }: Parent & { title: string }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Snippet({ text }: { text: string }): VNode {
  return (
    <div class="snippet">
      <pre>{text}</pre>
      {navigator.clipboard && (
        <Button small done="Copied." action={() => navigator.clipboard.writeText(text)}>
          Copy
        </Button>
      )}
    </div>
  );
}

export const Problem = ({ text }: { text?: string }): VNode | null =>
  text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;

export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children: (data: T) => ComponentChildren }): VNode {
  return (
    <>
      <Problem text={loaded.error} />
      {loaded.data !== undefined ? children(loaded.data) : !loaded.error && <p class="loading">Loading…</p>}
    </>
  );
}

export function Tabs(props: { names: string[]; current: string; link: (name: string) => string }): VNode {
  return (
    <nav class="tabs" aria-label="Sections">
      {props.names.map((name) => (
        <a href={props.link(name)} aria-current={name === props.current ? 'page' : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** A `wide` one is left out on a phone, and the title of `actions` is only read aloud. */
  kind?: 'number' | 'wide' | 'wide number' | 'actions';
}

export function Table<T>(props: { rows: T[]; id: (row: T) => string; columns: Column<T>[]; pages?: Pages }): VNode {
  return (
    <>
      <div class="table" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {props.columns.map(({ title, kind }) => (
                <th class={kind}>
                  <span>{title}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {props.rows.map((row) => (
              <tr key={props.id(row)}>
                {props.columns.map(({ cell, kind }) => (
                  <td class={kind}>{cell(row)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Pager {...props.pages} />
    </>
  );
}

export function Pager({ previous, next }: Pages): VNode | null {
  return previous || next ? (
    <div class="row end">
      <button disabled={!previous} onClick={previous}>
        Previous
      </button>
      <button disabled={!next} onClick={next}>
        Next
      </button>
    </div>
  ) : null;
}

export function Figures({ items }: { items: Record<string, string> }): VNode {
  return (
    <dl class="figures">
      {Object.entries(items).map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
