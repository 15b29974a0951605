import type { VNode } from 'preact';
import { path } from '../lib/api.ts';
import { usePlace } from '../lib/context.ts';
import { duration, number } from '../lib/format.ts';
import { LIVE, useGet } from '../lib/hooks.ts';
import type { Failure } from '../lib/types.ts';
import { Button } from '../ui/actions.tsx';
import { Await, Card, Empty, Problem, Snippet, Status, Time } from '../ui/parts.tsx';
import type { WorkerProps } from './WorkerPage.tsx';

interface Cycle {
  number: number;
  pages: number;
  upserts: number;
  deletes: number;
  error: Failure | null;
}

interface Sync {
  key: string;
  status: string;
  database: string;
  mode: string;
  intervalMs: number | null;
  nextRunAt: string | null;
  succeededAt: string | null;
  cycle: Cycle | null;
  lastCycle: Cycle | null;
  heldUp: string | null;
}

const summary = (cycle: Cycle | null) =>
  cycle
    ? `Pages: ${number(cycle.pages)}. Rows written: ${number(cycle.upserts)}. Deleted: ${number(cycle.deletes)}.`
    : 'None';

export function Syncs({ worker, url }: WorkerProps): VNode {
  const { api, link, may } = usePlace();
  const loaded = useGet<{ syncs: Sync[] }>(`${url}/syncs`, LIVE);
  function card(sync: Sync): VNode {
    const post = (verb: string) => () =>
      api.json('POST', url + path`/syncs/${sync.key}/${verb}`, {}).then(loaded.reload);
    const paused = sync.status === 'DISABLED';
    const health = {
      Health: <Status value={sync.status} />,
      Table: <a href={link('workers', worker.name, 'tables', sync.database)}>{sync.database}</a>,
      Schedule: `${sync.intervalMs ? `Every ${duration(sync.intervalMs)}` : 'On request'}, in ${sync.mode} mode`,
      'Last success': sync.succeededAt ? <Time value={sync.succeededAt} /> : 'Never',
      'Next run': sync.nextRunAt && <Time value={sync.nextRunAt} />,
      'Under way': sync.cycle && summary(sync.cycle),
      'Waiting for': sync.heldUp,
      'Last cycle': summary(sync.lastCycle),
    };
    return (
      <Card key={sync.key} title={sync.key}>
        <dl class="pairs">
          {Object.entries(health).map(([name, value]) => value && [<dt>{name}</dt>, <dd>{value}</dd>])}
        </dl>
        <Problem text={(sync.cycle ?? sync.lastCycle)?.error?.message} />
        <div class="row">
          <Button primary disabled={!may('call') || paused} action={post('trigger')}>
            Sync now
          </Button>
          <Button disabled={!may('deploy')} action={post(paused ? 'resume' : 'pause')}>
            {paused ? 'Resume' : 'Pause'}
          </Button>
        </div>
      </Card>
    );
  }
  return (
    <Await loaded={loaded}>
      {({ syncs }) =>
        syncs.length === 0 ? (
          <Empty title="This worker has no syncs">
            <p>A sync keeps a table in step with another system. Declare one and deploy again.</p>
            <Snippet text="worker.sync('products', { database, schedule: '30m', execute });" />
          </Empty>
        ) : (
          syncs.map(card)
        )
      }
    </Await>
  );
}
