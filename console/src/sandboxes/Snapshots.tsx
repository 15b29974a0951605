import type { VNode } from 'preact';
import { path } from '../lib/api.ts';
import { usePlace } from '../lib/context.ts';
import { bytes } from '../lib/format.ts';
import { LIVE, usePages } from '../lib/hooks.ts';
import type { Snapshot } from '../lib/types.ts';
import { Button } from '../ui/actions.tsx';
import { Await, Empty, Pager, Status, Time } from '../ui/parts.tsx';
import { type BoxProps, isRunning, sandboxUrl, sessionUrl } from './box.ts';

export function Snapshots({ sandbox, session, reload }: BoxProps): VNode {
  const { api, may } = usePlace();
  const loaded = usePages<{ snapshots: Snapshot[] }>(
    path`/v2/sandboxes/snapshots?limit=100&name=${sandbox.name}`,
    LIVE,
  );
  const running = isRunning(sandbox);

  function reloadAll() {
    reload();
    loaded.reload();
  }

  /** A snapshot ends the session. */
  async function take() {
    await api.json('POST', `${sessionUrl(session)}/snapshot`);
    await api.json('GET', `${sandboxUrl(sandbox)}?resume=true`);
  }

  const rollBack = (snapshotId: string) =>
    api.json('POST', `${sandboxUrl(sandbox)}/rollback`, { snapshotId, restart: true });

  const keep = sandbox.keepLastSnapshots;
  const evicts = keep ? ` It keeps only its last ${keep.count}, so an older one may be deleted.` : '';
  const present = sandbox.persistent
    ? `Its present files become a snapshot too.${evicts}`
    : 'Its present files are lost.';
  const item = (snapshot: Snapshot) => (
    <div class="row">
      <div class="grow">
        <div class="row tight">
          <code>{snapshot.id}</code>
          {snapshot.id === sandbox.currentSnapshotId && <Status value="current" />}
          {snapshot.status === 'deleted' && <Status value="deleted" />}
        </div>
        <small>
          {snapshot.creationMethod === 'manual' ? 'Taken' : 'Saved by a stop'} <Time value={snapshot.createdAt} />,{' '}
          {bytes(snapshot.sizeBytes)}
        </small>
      </div>
      {snapshot.status !== 'deleted' && (running || snapshot.id !== sandbox.currentSnapshotId) && (
        <Button
          small
          confirm={{
            title: 'Roll back to this snapshot?',
            text: running
              ? `The sandbox starts again from it, which ends its programs. ${present}`
              : 'The sandbox will resume from it. Later snapshots are kept.',
          }}
          done="Rolled back."
          action={() => rollBack(snapshot.id).finally(reloadAll)}
        >
          Roll back
        </Button>
      )}
    </div>
  );

  /** A line of descent stays in one column; only the branches that leave it are indented. */
  function line(all: Snapshot[], first: Snapshot): VNode {
    const items: VNode[] = [];
    for (let next: Snapshot | undefined = first; next;) {
      const parent: Snapshot = next;
      const [newest, ...branches] = all.filter((each) => each.parentId === parent.id);
      items.push(
        <li key={parent.id} class={parent.id === sandbox.currentSnapshotId ? 'current' : undefined}>
          {item(parent)}
          {branches.toReversed().map((branch) => line(all, branch))}
        </li>,
      );
      next = newest;
    }
    return <ol class="tree">{items}</ol>;
  }

  return (
    <fieldset class="stack" disabled={!may('manage')}>
      <div class="row">
        <span class="grow quiet">Oldest first. A rollback starts a branch.</span>
        <Button
          primary
          disabled={!running}
          confirm={{
            title: 'Take a snapshot?',
            text: `The sandbox stops, which ends its programs, and resumes with the same files.${evicts}`,
          }}
          action={() => take().finally(reloadAll)}
        >
          Take a snapshot
        </Button>
      </div>
      <Await loaded={loaded}>
        {({ snapshots }) =>
          snapshots.length === 0 ? (
            <Empty title="No snapshots yet">
              <p>
                Take one before a risky step: it copies no data. A persistent sandbox also makes one each time it stops.
              </p>
            </Empty>
          ) : (
            <div class="card">
              {snapshots
                .filter((snapshot) => !snapshots.some((parent) => parent.id === snapshot.parentId))
                .toReversed()
                .map((root) => line(snapshots, root))}
            </div>
          )
        }
      </Await>
      <Pager {...loaded.pages} />
    </fieldset>
  );
}
