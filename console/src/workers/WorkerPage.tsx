import type { VNode } from 'preact';
import { path } from '../lib/api.ts';
import { usePlace } from '../lib/context.ts';
import { LIVE, useGet } from '../lib/hooks.ts';
import type { Worker } from '../lib/types.ts';
import { Button } from '../ui/actions.tsx';
import { Await, Heading, Status, Table, Tabs, Time } from '../ui/parts.tsx';
import { Automations, Tools } from './Calls.tsx';
import { Runs } from './Runs.tsx';
import { Syncs } from './Syncs.tsx';
import { Tables } from './Tables.tsx';

export interface WorkerProps {
  worker: Worker;
  url: string;
  /** The tool, run or table that the address names. */
  detail?: string;
  reload: () => void;
}

const SECTIONS: Record<string, (props: WorkerProps) => VNode> = {
  tools: Tools,
  automations: Automations,
  syncs: Syncs,
  tables: Tables,
  runs: Runs,
  versions: Versions,
};

export function WorkerPage({ name, tab: asked = '', detail }: { name: string; tab?: string; detail?: string }): VNode {
  const { link } = usePlace();
  const url = path`/v1/workers/${name}`;
  const loaded = useGet<{ worker: Worker }>(url, LIVE);
  function page({ worker }: { worker: Worker }): VNode {
    const tab = Object.hasOwn(SECTIONS, asked) ? asked : worker.version ? 'tools' : 'runs';
    const Section = SECTIONS[tab] ?? Tools;
    return (
      <>
        <Heading title={name} note={worker.version ? `Version ${worker.version} serves` : 'No version has built yet'} />
        <Tabs names={Object.keys(SECTIONS)} current={tab} link={(each) => link('workers', name, each)} />
        <Section key={worker.version} worker={worker} url={url} detail={detail} reload={loaded.reload} />
      </>
    );
  }
  return <Await loaded={loaded}>{page}</Await>;
}

function Versions({ worker, url, reload }: WorkerProps): VNode {
  const { api, link, may } = usePlace();
  return (
    <Table
      rows={(worker.versions ?? []).toSorted((a, b) => b.version - a.version)}
      id={(each) => each.runId}
      columns={[
        { title: 'Version', cell: (each) => each.version },
        { title: 'Built', cell: (each) => <Time value={each.createdAt} /> },
        { title: 'Build', cell: (each) => <a href={link('workers', worker.name, 'runs', each.runId)}>Log</a> },
        {
          title: 'Actions',
          kind: 'actions',
          cell: ({ version }) =>
            version === worker.version ? (
              <Status value="serving" />
            ) : (
              <Button
                small
                disabled={!may('deploy')}
                confirm={{ title: `Serve version ${version}?`, text: 'It takes every call from now on.' }}
                action={() => api.json('POST', `${url}/rollback`, { version }).then(reload)}
              >
                Serve this
              </Button>
            ),
        },
      ]}
    />
  );
}
