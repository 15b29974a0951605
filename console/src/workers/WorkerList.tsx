import type { VNode } from 'preact';
import { usePlace } from '../lib/context.ts';
import { LIVE, useGet } from '../lib/hooks.ts';
import type { Worker } from '../lib/types.ts';
import { Await, Empty, Heading, Snippet, Table, Time } from '../ui/parts.tsx';

export function WorkerList(): VNode {
  const { link, me } = usePlace();
  const loaded = useGet<{ workers: Worker[] }>('/v1/workers', LIVE);
  return (
    <>
      <Heading title="Workers" note={`Tools, syncs and automations. MCP clients find the tools at ${me.url}/mcp`} />
      <Await loaded={loaded}>
        {({ workers }) =>
          workers.length === 0 ? (
            <Empty title="No workers yet">
              <p>
                A worker is TypeScript that runs in a fresh sandbox for each call. Get{' '}
                <a href={link('access')}>a token</a>, and deploy a first one:
              </p>
              <Snippet text={'glovebox workers new hello\nglovebox workers deploy hello'} />
            </Empty>
          ) : (
            <Table
              rows={workers}
              id={(worker) => worker.name}
              columns={[
                { title: 'Name', cell: ({ name }) => <a href={link('workers', name)}>{name}</a> },
                { title: 'Version', cell: (worker) => worker.version ?? 'none has built' },
                { title: 'Changed', cell: (worker) => <Time value={worker.updatedAt} /> },
              ]}
            />
          )
        }
      </Await>
    </>
  );
}
