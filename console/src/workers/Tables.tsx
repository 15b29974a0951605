import type { VNode } from 'preact';
import { path } from '../lib/api.ts';
import { usePlace } from '../lib/context.ts';
import { number } from '../lib/format.ts';
import { LIVE, useGet, usePages } from '../lib/hooks.ts';
import { Await, Empty, Problem, Table } from '../ui/parts.tsx';
import type { WorkerProps } from './WorkerPage.tsx';

interface Database {
  key: string;
  title: string;
  rows: number;
  columns: { name: string; type: string }[];
  mirror: { error: string | null } | null;
}

interface Row {
  key: string;
  properties: Record<string, unknown>;
}

const CELL_CHARACTERS = 300;

export function Tables({ worker, url, detail }: WorkerProps): VNode {
  const { link } = usePlace();
  function page({ databases }: { databases: Database[] }): VNode {
    const current = databases.find((each) => each.key === detail) ?? databases[0];
    const choose = (key: string) => (location.hash = link('workers', worker.name, 'tables', key));
    return !current ? (
      <Empty title="This worker has no tables">
        <p>Each database that a worker declares becomes a table here, which its syncs fill.</p>
      </Empty>
    ) : (
      <>
        <div class="row">
          <select aria-label="Table" value={current.key} onChange={(event) => choose(event.currentTarget.value)}>
            {databases.map(({ key, title }) => (
              <option value={key}>{title}</option>
            ))}
          </select>
          <span class="quiet">Rows: {number(current.rows)}</span>
        </div>
        <Problem text={current.mirror?.error ?? undefined} />
        {current.rows === 0 ? (
          <Empty title="No rows yet">
            <p>
              <a href={link('workers', worker.name, 'syncs')}>Run its sync</a> to fill it.
            </p>
          </Empty>
        ) : (
          <Rows url={url + path`/databases/${current.key}/rows?limit=50`} columns={current.columns} />
        )}
      </>
    );
  }
  return <Await loaded={useGet<{ databases: Database[] }>(`${url}/databases`, 2 * LIVE)}>{page}</Await>;
}

function Rows({ url, columns }: { url: string; columns: Database['columns'] }): VNode {
  const loaded = usePages<{ rows: Row[] }>(url, 5 * LIVE);
  const shown = columns.map(({ name, type }) => ({
    title: name,
    kind: type.toLowerCase() === 'number' ? ('number' as const) : undefined,
    cell: ({ properties }: Row) => {
      const whole = Object.hasOwn(properties, name) ? text(properties[name]) : '';
      return whole.length > CELL_CHARACTERS ? `${whole.slice(0, CELL_CHARACTERS)}…` : whole;
    },
  }));
  return (
    <Await loaded={loaded}>
      {({ rows }) => <Table rows={rows} id={(row) => row.key} columns={shown} pages={loaded.pages} />}
    </Await>
  );
}

function text(value: unknown): string {
  if (Array.isArray(value)) return value.map(text).join(', ');
  return typeof value === 'object' && value ? JSON.stringify(value) : String(value ?? '');
}
