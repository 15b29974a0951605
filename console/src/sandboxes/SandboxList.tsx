import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../lib/api.ts';
import { usePlace } from '../lib/context.ts';
import { bytes } from '../lib/format.ts';
import { LIVE, useKeys, usePages } from '../lib/hooks.ts';
import type { Sandbox } from '../lib/types.ts';
import { Await, Empty, Heading, Snippet, Status, Table, Time } from '../ui/parts.tsx';
import { imageOf, networkOf, statusOf } from './box.ts';
import { NewSandbox } from './NewSandbox.tsx';
import { SandboxActions } from './SandboxActions.tsx';

export function SandboxList(): VNode {
  const { link, may } = usePlace();
  const [search, setSearch] = useState('');
  const [tag, setTag] = useState('');
  const [status, setStatus] = useState('');
  const [creating, setCreating] = useState(false);
  const loaded = usePages<{ sandboxes: Sandbox[] }>(
    path`/v2/sandboxes?limit=50&search=${search.trim()}&tags=${tag}&status=${status}`,
    LIVE,
  );
  useKeys((key) => key === 'n' && may('manage') && (setCreating(true), true));

  const tags = (sandbox: Sandbox) =>
    Object.entries(sandbox.tags).map(([key, value]) => (
      <button class="tag" title="Show only those with this tag" onClick={() => setTag(`${key}:${value}`)}>
        {key}:{value}
      </button>
    ));
  const empty =
    search || tag || status ? (
      <Empty title="No sandbox matches">
        <p>The search looks in names and tags.</p>
      </Empty>
    ) : (
      <Empty title="No sandboxes yet">
        <p>
          A sandbox is a Linux machine with a kernel of its own. Press <kbd>n</kbd> to create one here, or get{' '}
          <a href={link('access')}>a token</a> and use a terminal or Vercel's SDK:
        </p>
        <Snippet text={'glovebox create web\nglovebox shell web'} />
      </Empty>
    );

  return (
    <>
      <Heading title="Sandboxes">
        <button class="primary" disabled={!may('manage')} onClick={() => setCreating(true)}>
          New sandbox
        </button>
      </Heading>
      <div class="row">
        <input
          type="search"
          class="grow"
          aria-label="Search"
          placeholder="Search names and tags"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        {tag && (
          <button class="tag" aria-label={`Stop filtering by ${tag}`} onClick={() => setTag('')}>
            {tag} ×
          </button>
        )}
        <select aria-label="Status" onChange={(event) => setStatus(event.currentTarget.value)}>
          <option value="">Any status</option>
          {['running', 'stopped', 'failed'].map((each) => (
            <option>{each}</option>
          ))}
        </select>
      </div>
      <Await loaded={loaded}>
        {({ sandboxes }) =>
          sandboxes.length === 0 && !loaded.pages.previous ? (
            empty
          ) : (
            <Table
              rows={sandboxes}
              id={(sandbox) => sandbox.name}
              pages={loaded.pages}
              columns={[
                {
                  title: 'Name',
                  cell: (sandbox) => (
                    <div class="row tight">
                      <a href={link('sandboxes', sandbox.name)}>{sandbox.name}</a>
                      {tags(sandbox)}
                    </div>
                  ),
                },
                { title: 'Status', cell: (sandbox) => <Status value={statusOf(sandbox)} /> },
                { title: 'Image', kind: 'wide', cell: imageOf },
                {
                  title: 'Size',
                  kind: 'wide',
                  cell: ({ vcpus, memory }) => `${vcpus} vCPU, ${bytes(memory * 2 ** 20)}`,
                },
                { title: 'Network', kind: 'wide', cell: (sandbox) => networkOf(sandbox.networkPolicy) },
                { title: 'Created', kind: 'wide', cell: (sandbox) => <Time value={sandbox.createdAt} /> },
                {
                  title: 'Actions',
                  kind: 'actions',
                  cell: (sandbox) => (
                    <SandboxActions small sandbox={sandbox} onChange={loaded.reload} onDelete={loaded.reload} />
                  ),
                },
              ]}
            />
          )
        }
      </Await>
      {creating && <NewSandbox onClose={() => setCreating(false)} />}
    </>
  );
}
