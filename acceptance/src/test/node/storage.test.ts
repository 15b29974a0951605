// Drives snapshots, forks and drives through the published SDK, against the server that `glovebox env` names.
import { Drive, Sandbox, Snapshot } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

const DAY = 24 * 60 * 60 * 1000;
const note = (sandbox: Sandbox, content: string) => sandbox.writeFiles([{ path: 'note', content }]);
const read = async (sandbox: Sandbox) => String(await sandbox.readFileToBuffer({ path: 'note' }));
const statuses = async (sandbox: Sandbox) => (await sandbox.listSnapshots()).snapshots.map(({ status }) => status);

await test('a snapshot ends its session, and starts sandboxes until it is deleted', async () => {
  const sandbox = await Sandbox.create({ persistent: false });
  await note(sandbox, 'first');
  const snapshot = await sandbox.snapshot();
  assert.equal(Number(snapshot.expiresAt) - Number(snapshot.createdAt), 30 * DAY);
  const source = { type: 'snapshot', snapshotId: snapshot.snapshotId } as const;
  const copy = await Sandbox.create({ source });
  await note(sandbox, 'lost, since it is not persistent');
  await sandbox.stop();
  assert.deepEqual([await read(sandbox), copy.currentSession().sourceSnapshotId], ['first', snapshot.snapshotId]);

  await snapshot.delete();
  await assert.rejects(Sandbox.create({ source }), /deleted, or has expired/);
  assert.deepEqual([await read(copy), snapshot.status], ['first', 'deleted']);
});

await test('a snapshot expires', async () => {
  const sandbox = await Sandbox.create();
  const { snapshotId } = await sandbox.snapshot({ expiration: 500 });
  await sleep(600);
  assert.equal((await Snapshot.get({ snapshotId })).status, 'deleted');
  await assert.rejects(read(sandbox), /deleted, or has expired/);
});

await test('stops make a tree, in which a sandbox can go back', async () => {
  const sandbox = await Sandbox.create();
  const ids = [];
  for (const content of ['one', 'two', 'three']) {
    await note(sandbox, content);
    ids.push(String((await sandbox.stop()).snapshot?.id));
  }
  const expiries = (await sandbox.listSnapshots()).snapshots.map(({ expiresAt }) => expiresAt !== undefined);
  assert.deepEqual([sandbox.currentSnapshotId, ...expiries], [ids[2], false, true, true]);

  await sandbox.update({ currentSnapshotId: ids[0] });
  assert.equal((await Snapshot.get({ snapshotId: ids[0] })).expiresAt, undefined);
  assert.equal(await read(sandbox), 'one');
  await sandbox.update({ currentSnapshotId: ids[1] });
  const branch = (await sandbox.stop()).snapshot?.id;
  assert.equal(await read(sandbox), 'two');

  await note(sandbox, 'damaged');
  await sandbox.update({ currentSnapshotId: ids[1] });
  const damaged = (await sandbox.stop()).snapshot?.id;
  assert.equal(await read(sandbox), 'two');

  const up = await Snapshot.tree({ snapshotId: ids[2], limit: 1 });
  assert.deepEqual(
    [up.snapshots[0].snapshot.id, up.snapshots[0].count, up.snapshots[0].siblings[0].id, up.pagination.next],
    [ids[1], '2', branch, ids[1]],
  );
  assert.deepEqual(
    (await Snapshot.tree({ snapshotId: ids[1], sortOrder: 'asc' })).snapshots.map(({ snapshot }) => snapshot.id),
    [damaged],
  );
});

await test('keepLastSnapshots evicts the oldest, but not one that another sandbox resumes from', async () => {
  const sandbox = await Sandbox.create({ keepLastSnapshots: { count: 2, expiration: 2 * DAY } });
  let fork: Sandbox | undefined;
  for (const content of ['one', 'two', 'three', 'four']) {
    await note(sandbox, content);
    await sandbox.stop();
    fork ??= await Sandbox.fork({ sourceSandbox: sandbox.name, persistent: false });
  }
  assert.deepEqual(await statuses(sandbox), ['created', 'created', 'deleted', 'created']);
  assert.deepEqual(sandbox.keepLastSnapshots, { count: 2, expiration: 2 * DAY, deleteEvicted: true });
  await sandbox.update({ keepLastSnapshots: null });
  assert.equal(sandbox.keepLastSnapshots, undefined);

  const snapshotId = String(sandbox.currentSnapshotId);
  await sandbox.delete({ deleteOrphanSnapshots: true });
  await fork?.stop();
  assert.deepEqual([(await Snapshot.get({ snapshotId })).status, fork && (await read(fork))], ['deleted', 'one']);
});

await test("a fork has its source's settings and last snapshot, and its own previews", async () => {
  const sandbox = await Sandbox.create({
    env: { A: 'a' },
    tags: { t: 'v' },
    ports: [3000],
    networkPolicy: { allow: ['a.test'] },
  });
  await note(sandbox, 'saved');
  await sandbox.stop();
  await note(sandbox, 'live');
  const fork = await Sandbox.fork({ sourceSandbox: sandbox.name, name: 'fork', timeout: 100_000 });
  assert.deepEqual(
    [
      await read(fork),
      await (await fork.runCommand('printenv', ['A'])).stdout(),
      fork.tags,
      fork.timeout,
      fork.networkPolicy,
    ],
    ['saved', 'a\n', { t: 'v' }, 100_000, { allow: ['a.test'] }],
  );
  assert.notEqual(fork.domain(3000), sandbox.domain(3000));
});

await test('drives are made, listed, mounted, forked and deleted', async () => {
  const drive = await Drive.getOrCreate({ name: 'from-sdk' });
  await assert.rejects(drive.fork({ name: 'too-soon' }), /never been mounted/);
  const writer = await Sandbox.create({ mounts: { '/data': drive } });
  await writer.writeFiles([{ path: '/data/note', content: 'on the drive' }]);
  const fork = await drive.fork({ name: 'from-sdk-fork' });
  const listed = (await Drive.list({ namePrefix: 'from-sdk', sortBy: 'name', sortOrder: 'asc' })).drives;
  assert.deepEqual(
    listed.map(({ currentSandboxName, parentDriveId }) => currentSandboxName ?? parentDriveId),
    [writer.name, drive.driveId],
  );
  await writer.update({ mounts: { '/fork': fork } });
  await writer.stop();
  await drive.delete();
  assert.equal(String(await writer.readFileToBuffer({ path: '/fork/note' })), 'on the drive');
});
