import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { path, texts } from '../lib/api.ts';
import { usePlace } from '../lib/context.ts';
import { duration } from '../lib/format.ts';
import { LIVE, useGet, useLoad, usePages } from '../lib/hooks.ts';
import type { Run } from '../lib/types.ts';
import { Timeline } from '../sandboxes/Audit.tsx';
import { Log, useTail } from '../ui/Log.tsx';
import { Await, Card, Problem, Status, Table, Time } from '../ui/parts.tsx';
import type { WorkerProps } from './WorkerPage.tsx';

const nameOf = (run: Run) => [run.kind, run.key].filter(Boolean).join(' ');

export const Runs = (props: WorkerProps): VNode =>
  props.detail ? <RunPage key={props.detail} id={props.detail} /> : <RunList {...props} />;

function RunList({ worker, url }: WorkerProps): VNode {
  const { link } = usePlace();
  const loaded = usePages<{ runs: Run[] }>(`${url}/runs?limit=50`, LIVE);
  return (
    <Await loaded={loaded}>
      {({ runs }) => (
        <Table
          rows={runs}
          id={(run) => run.id}
          pages={loaded.pages}
          columns={[
            { title: 'Run', cell: (run) => <a href={link('workers', worker.name, 'runs', run.id)}>{nameOf(run)}</a> },
            { title: 'Status', cell: (run) => <Status value={run.status} /> },
            { title: 'Version', kind: 'wide number', cell: (run) => run.version },
            { title: 'Took', kind: 'wide number', cell: (run) => run.durationMs !== null && duration(run.durationMs) },
            { title: 'Started', cell: (run) => <Time value={run.startedAt} /> },
          ]}
        />
      )}
    </Await>
  );
}

function RunPage({ id }: { id: string }): VNode {
  const { api } = usePlace();
  const url = path`/v1/runs/${id}`;
  const loaded = useGet<{ run: Run }>(url, LIVE);
  const status = loaded.data?.run.status;
  const tail = useTail();
  const shown = useRef(0);
  async function readOn(signal: AbortSignal) {
    let read = 0;
    for await (const text of texts(await api.send('GET', `${url}/logs`, undefined, { signal }))) {
      read += text.length;
      if (read > shown.current) tail.add(text.slice(shown.current - read));
      shown.current = Math.max(shown.current, read);
    }
  }
  const { error } = useLoad(readOn, String(status), status === 'running' ? LIVE : undefined);
  return (
    <Await loaded={loaded}>
      {({ run }) => (
        <>
          <Card title={nameOf(run)}>
            <p class="facts">
              <Status value={run.status} />
              <Time value={run.startedAt} />
              {run.durationMs !== null && <span>took {duration(run.durationMs)}</span>}
              <code>{run.id}</code>
            </p>
            <Problem text={run.error?.message ?? error} />
            <Log tail={tail} silence="It logged nothing." />
          </Card>
          <Card title="Audit trail">
            <Timeline url={`${url}/audit`} follow={run.status === 'running'} key={run.status} />
          </Card>
        </>
      )}
    </Await>
  );
}
