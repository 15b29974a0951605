// Three nodes, with and without failures. They start on empty stores, or with FLEET_TEST=short on those of
// a migrated server, for only the tests that CI has time for.
import { APIError, Drive, Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { after, afterEach, before, test, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { directory } from '../network/hosts.ts';
import { api, audit, eventually, host, SERVER_URL, sh } from '../network/lab.ts';
import { mismatches } from '../network/openapi.ts';
import { bearer, Held, idOf } from '../network/revocation.ts';
import { deploy, ok, plain, result } from '../network/worker-lab.ts';
import { healthOf } from './balancer.ts';
import {
  administer,
  allReady,
  asOperator,
  closeCluster,
  deleteAllSandboxes,
  nodes,
  openStage,
  startNodes,
  ownerOf,
  through,
} from './cluster.ts';
import { assertNoSessionsOverlapped, beat, deployLoad, lastHeard, repeatedRuns, underLoad } from './load.ts';
import { migrateSingleServer } from './migration.ts';
import type { FleetNode } from './node.ts';
import { killPostgres, killS3, must, sql, startPostgres, startS3, storeSettings } from './stores.ts';

const LEASE_SECONDS = 8;
const OPTIONS = ['--lease', `${LEASE_SECONDS}s`, '--pool', '0', '--autosave-interval', '3s'];
const short = process.env.FLEET_TEST === 'short';
const long = (name: string, body: (context: TestContext) => Promise<void>) => void (short || test(name, body));

let migrated: Awaited<ReturnType<typeof migrateSingleServer>>;
before(async () => {
  await openStage();
  if (short) migrated = await migrateSingleServer();
  await startNodes(...OPTIONS);
  if (!short) await deployLoad();
});
after(closeCluster);
afterEach(async (context) => {
  const logs = nodes.map(({ log }) => log);
  nodes.forEach((node) => (node.log = ''));
  const { error } = context as TestContext;
  if (error) console.log(error.cause ?? error, logs.map((log) => log.slice(-20_000)).join('\n---\n'));
  for (const node of nodes) {
    await node.reconnect();
    if (!node.process) await node.start(...OPTIONS);
  }
  await allReady();
  await deleteAllSandboxes();
  assert.deepEqual(
    logs.flatMap((log) => log.match(/.*"level":"ERROR.*/g) ?? []),
    [],
  );
  assert.deepEqual(mismatches.splice(0), []);
});

const othersThan = (node: FleetNode) => nodes.filter((other) => other !== node);
const sessionOf = async (id: string) => (await ok('GET', `/v2/sandboxes/sessions/${id}`)).session;

/** Until all that the sandbox has written so far is in the bucket. Returns the versions of its root disk and drives. */
async function autosaved(sandbox: Sandbox): Promise<string> {
  const [session, now] = [sandbox.currentSession().sessionId, Date.now()];
  const savedAt = () => sql(`SELECT saved_at FROM autosaves WHERE session_id = '${session}'`);
  await eventually(async () => (await sleep(300), assert.ok(Number(await savedAt()) > now)), 180_000);
  return sql(`SELECT version FROM saved_disks WHERE id = '${session.replace('sbx', 'snap')}a'
    OR id IN (SELECT id FROM drives WHERE session_id = '${session}') ORDER BY id`);
}

/** A running sandbox with a drive. It has one word in its last snapshot, and has written another since, with no sync. */
async function witness() {
  const drive = await Drive.getOrCreate({ name: `drive-${randomBytes(4).toString('hex')}` });
  const sandbox = await Sandbox.create({ timeout: 3_600_000, mounts: { '/data': drive } });
  const command = await sandbox.runCommand('sh', ['-c', 'echo first | tee word /data/word']);
  await sandbox.stop();
  await sh(sandbox, 'echo second | tee word /data/word');
  const written = Date.now();
  const session = await beat(sandbox);
  await eventually(() => assert.ok(lastHeard.has(session)));
  await autosaved(sandbox);
  return { sandbox, drive, session, command, written, owner: await ownerOf(sandbox) };
}

/** The SDK must let the error through. Returns the time that it names. */
async function wentBack(call: Promise<unknown>): Promise<number> {
  const error = await call.then(
    () => assert.fail('the loss was hidden'),
    (thrown: unknown) => (thrown instanceof APIError ? thrown : assert.fail(String(thrown))),
  );
  const { code, message } = JSON.parse(String(error.text)).error;
  assert.deepEqual([error.response.status, code], [409, 'node_lost']);
  return Date.parse(String(/files went back to (\S+Z)/.exec(message)?.[1]));
}

const untilLost = (session: string) =>
  eventually(async () => assert.equal((await sessionOf(session)).limit, 'node_lost'), 90_000);

async function assertResumesFromItsAutosave(lost: Awaited<ReturnType<typeof witness>>) {
  const { sandbox, session, command, written, owner } = lost;
  await untilLost(session);
  const { status, stoppedAt } = await sessionOf(session);
  assert.equal(status, 'failed');
  const time = await wentBack(sh(sandbox, 'echo too soon > word'));
  assert.ok(time > written - 1000 && time < stoppedAt);
  assert.equal(await sh(sandbox, 'cat word /data/word'), 'second\nsecond');
  assert.notEqual(await ownerOf(sandbox), owner);
  assert.match((await sessionOf(await beat(sandbox))).notice, /in the snapshot snap_.*drives/);
  assert.equal(await command.stdout(), 'first\n');
  assert.ok((await audit(sandbox)).some(({ detail }) => detail?.includes('tee word')));
}

async function survives(context: TestContext, lostRuns: number, failure: Parameters<typeof underLoad>[1]) {
  const repeated = repeatedRuns();
  const { steps, errors } = await underLoad(short ? 1 : 3, failure);
  context.diagnostic(`steps ${steps}; repeated runs ${repeatedRuns() - repeated}; errors ${errors.length}`);
  new Set(errors.map((error) => error.slice(0, 200))).forEach((error) => context.diagnostic(error));
  assert.ok(repeatedRuns() - repeated <= lostRuns);
  assert.deepEqual(
    errors.filter((error) => error.includes('internal_error')),
    [],
  );
  return errors;
}

if (short)
  test('what a single server had is there on nodes that never saw its files', async () => {
    const { sandbox, command, paused } = migrated;
    assert.equal(await command.stdout(), 'moved\n');
    assert.ok((await audit(sandbox)).some(({ detail }) => detail?.includes('tee word')));
    assert.equal(await sh(sandbox, 'cat word /data/word'), 'moved\nmoved');
    assert.equal(await sh(paused, 'cat word'), 'paused');
  });

test('any node answers for a sandbox, its streams, its shell and its preview, and only a node reaches another', async () => {
  const sandbox = await Sandbox.create({ ports: [3000] });
  const owner = await ownerOf(sandbox);
  await through(othersThan(owner)[0], async () => {
    const content = randomBytes(3_000_000);
    await sandbox.writeFiles([
      { path: 'file', content },
      { path: 'page', content: 'a page' },
    ]);
    assert.ok((await sandbox.readFileToBuffer({ path: 'file' }))?.equals(content));
    const server = await sandbox.runCommand({ cmd: 'python3', args: ['-um', 'http.server', '3000'], detached: true });
    for await (const { data } of server.logs()) if (data.includes('Serving')) break;
    assert.equal(await (await fetch(`${sandbox.domain(3000)}/page`)).text(), 'a page');
    assert.equal((await host('curl', ['-sS', `${sandbox.routes[0].url}/page`])).out, 'a page');

    const { url, token } = await sandbox.openInteractive();
    const socket = Object.assign(new WebSocket(`${url}?token=${token}`), { binaryType: 'arraybuffer' });
    let screen = '';
    socket.onmessage = ({ data }) => (screen += Buffer.from(data));
    socket.onopen = () => socket.send(JSON.stringify({ type: 'start', command: 'cat', args: ['page'] }));
    await once(socket, 'close');
    assert.equal(screen, 'a page{"code":0,"type":"exit"}');
  });

  const stops = await Promise.all(nodes.map(() => sandbox.currentSession().stop()));
  assert.equal(new Set(stops.map(({ snapshot }) => snapshot?.id ?? assert.fail('no snapshot'))).size, 1);
  const resumed = await Promise.all(nodes.map(() => Sandbox.get({ name: sandbox.name, resume: true })));
  assert.equal(new Set(resumed.map((each) => each.currentSession().sessionId)).size, 1);
  assert.equal(await ownerOf(resumed[0]), owner, 'it is resumed where its snapshot is');

  const { GLOVEBOX_MASTER_KEY: key, AWS_SECRET_ACCESS_KEY: password } = storeSettings;
  const children = `$(pgrep -P ${owner.process?.pid})`;
  const shown = await must('bash', '-c', `for pid in ${children}; do cat /proc/$pid/{cmdline,environ}; done`);
  assert.deepEqual(
    [shown.includes('ServerProcess'), shown.includes(key), shown.includes(password)],
    [true, false, false],
  );

  for (const scheme of ['http', 'https']) {
    const { code, out } = await host('curl', ['-sk', '--noproxy', '*', `${scheme}://${owner.peer}:7421/healthz`]);
    assert.deepEqual([code !== 0, out], [true, '']);
  }
});

long('revoking a token ends what it has open through every node', async (context) => {
  const sandbox = await Sandbox.create({ persistent: false });
  const token = await administer('token', 'create', '--team', 'acme', '--project', 'web');
  const held = nodes.map(() => new Held());
  context.after(() => held.forEach((each) => each.close()));
  for (const [index, node] of nodes.entries())
    await through(node, () => held[index].terminalAndStreams(sandbox, bearer(token)));
  assert.deepEqual(
    held.map(({ open }) => open.size),
    [4, 4, 4],
  );
  await administer('token', 'revoke', idOf(token));
  await Promise.all(held.map((each) => each.assertEnds(Date.now())));
  held.forEach(({ screen }) => assert.match(screen, /the token was revoked/));
});

test('a download that is cut short fails, also through another node and a proxy that keeps no connection', async () => {
  const sandbox = await Sandbox.create({ persistent: false });
  await sh(sandbox, 'truncate -s 10G file');
  const owner = await ownerOf(sandbox);
  const open = async () => (await sandbox.readFile({ path: 'file' })) ?? assert.fail('no file');
  const downloads = [await through(owner, open), await through(othersThan(owner)[0], open)];
  await sandbox.stop();
  for (const download of downloads) await assert.rejects(once(download.resume(), 'end'));
});

test('a download over HTTP/1.0, which cannot show a cut, is refused through every node', async () => {
  const sandbox = await Sandbox.create({ persistent: false });
  const path = `/v2/sandboxes/sessions/${sandbox.currentSession().sessionId}/fs/read`;
  const request = ['-s', '--oauth2-bearer', String(process.env.GLOVEBOX_TOKEN), '-d', '{"path": "/etc/passwd"}'];
  for (const node of nodes) {
    const read = async (version: string) =>
      (await host('curl', [...request, version, `http://${node.front}:7420${path}`])).out;
    assert.match(await read('--http1.0'), /needs HTTP\/1\.1/);
    assert.match(await read('--http1.1'), /^root:/);
  }
});

test('a node that is cut off silences its sandboxes before they resume elsewhere, and joins again', async (context) => {
  const lost = await witness();
  // A snapshot of the drive puts it on the same node.
  const paused = await Sandbox.create({ timeout: 3_600_000, mounts: { '/data': lost.drive.snapshot() } });
  await sh(paused, 'echo paused > word');
  await ok('POST', `/v2/sandboxes/sessions/${paused.currentSession().sessionId}/pause`);
  const versions = () => Promise.all([autosaved(lost.sandbox), autosaved(paused)]);
  assert.deepEqual(await versions(), await versions(), 'a disk that has not changed is not saved again');
  assert.equal((await sessionOf(paused.currentSession().sessionId)).paused, true);
  await survives(context, 1, async (progress) => {
    await lost.owner.cutOff();
    const cut = Date.now();
    await assertResumesFromItsAutosave(lost);
    context.diagnostic(
      `silent after ${Number(lastHeard.get(lost.session)) - cut} ms; resumed after ${Date.now() - cut}`,
    );
    assert.ok(Number(lastHeard.get(lost.session)) < (await sessionOf(lost.session)).stoppedAt);
    assert.equal(await healthOf(lost.owner), 503);
    await sh(lost.sandbox, 'echo newer > word');
    await lost.sandbox.stop();
    await untilLost(paused.currentSession().sessionId);
    await wentBack(paused.stop());
    assert.equal(await sh(paused, 'cat word'), 'paused');
    if (!short) await progress();
    await lost.owner.reconnect();
    await allReady();
  });
  assert.equal(await through(lost.owner, () => sh(lost.sandbox, 'cat word')), 'newer');
  assertNoSessionsOverlapped();
  assert.deepEqual(await asOperator('POST', '/v1/nodes/accept-restore'), { accepted: false });
});

long('without a failure no request fails and no run is repeated', async (context) => {
  assert.deepEqual(await survives(context, 0, (progress) => progress().then(progress)), []);
});

long('a node that is killed costs only what was written since the last autosave', async (context) => {
  const lost = await witness();
  await survives(context, 1, async (progress) => {
    await lost.owner.stop('SIGKILL');
    const killed = Date.now();
    await assertResumesFromItsAutosave(lost);
    context.diagnostic(`resumed after ${Date.now() - killed} ms`);
    await progress();
    await lost.owner.start(...OPTIONS);
  });
  assert.equal(await through(lost.owner, () => sh(lost.sandbox, 'cat word')), 'second');
});

long('a server that wakes from a long stall lets out nothing that its sandboxes sent meanwhile', async (context) => {
  const lost = await witness();
  const server = Number(await must('pgrep', '-P', String(lost.owner.process?.pid), '-f', 'ServerProcess'));
  async function stall(): Promise<void> {
    process.kill(server, 'SIGSTOP');
    try {
      await assertResumesFromItsAutosave(lost);
      await eventually(() => assert.ok(lastHeard.has(lost.sandbox.currentSession().sessionId)));
    } finally {
      process.kill(server, 'SIGCONT');
    }
  }
  // The balancer would wait for ever for the server that has stalled.
  await survives(context, 1, () => through(othersThan(lost.owner)[0], stall).then(allReady));
});

long(
  "an agent's computer answers through any node, says when it went back, and is replaced if it is lost before its first save",
  async () => {
    async function bash(command: string): Promise<string> {
      const reply = await fetch(`${SERVER_URL}/mcp`, {
        method: 'POST',
        headers: {
          authorization: `Bearer ${process.env.GLOVEBOX_TOKEN}`,
          accept: 'application/json, text/event-stream',
          'content-type': 'application/json',
        },
        body: JSON.stringify({
          jsonrpc: '2.0',
          id: 1,
          method: 'tools/call',
          params: { name: 'computer_bash', arguments: { command } },
        }),
      });
      return reply.text();
    }
    for (const reply of await Promise.all(nodes.map(() => bash('echo $((6 * 7))')))) assert.match(reply, /42/);
    const [{ name }] = (await ok('GET', '/v2/sandboxes')).sandboxes;
    const unsaved = await Sandbox.get({ name });
    const first = await ownerOf(unsaved);
    await first.stop('SIGKILL');
    await sql(
      `UPDATE saved_disks SET forgotten = TRUE WHERE id LIKE '${unsaved.currentSession().sessionId.replace('sbx', 'snap')}_'`,
    );
    await untilLost(unsaved.currentSession().sessionId);
    assert.match(await bash('true'), /was lost with its node/);
    assert.match(await bash('echo $((6 * 7)) | tee answer'), /42/);

    const saved = await Sandbox.get({ name });
    await autosaved(saved);
    await (await ownerOf(saved)).stop('SIGKILL');
    await untilLost(saved.currentSession().sessionId);
    assert.match(await bash('cat answer'), /files went back to/);
    assert.match(await bash('cat answer'), /42/);
  },
);

long('a restart of PostgreSQL that outlasts the lease costs no node and no session', async (context) => {
  const { sandbox, session } = await witness();
  const names = await sql('SELECT id FROM nodes ORDER BY id');
  await survives(context, 1, async () => {
    await killPostgres();
    try {
      await sleep(2 * LEASE_SECONDS * 1000);
      assert.equal((await api('GET', '/v2/sandboxes')).json().error.code, 'store_unavailable');
      assert.ok(Date.now() - Number(lastHeard.get(session)) > LEASE_SECONDS * 1000);
    } finally {
      await startPostgres();
    }
    await eventually(() => assert.ok(Date.now() - Number(lastHeard.get(session)) < 1000));
  });
  assert.deepEqual([await sh(sandbox, 'cat word'), sandbox.currentSession().sessionId], ['second', session]);
  assert.equal(await sql('SELECT id FROM nodes ORDER BY id'), names);
});

long('without S3 sandboxes run on, and a stop is acknowledged only once it is back', async (context) => {
  const { sandbox, session } = await witness();
  const headers = { authorization: `Bearer ${process.env.GLOVEBOX_TOKEN}`, 'idempotency-key': 'once' };
  const stop = () =>
    fetch(`${SERVER_URL}/v2/sandboxes/sessions/${session}/stop`, { method: 'POST', headers }).then(
      async (reply) => `${reply.status} ${await reply.text()}`,
    );
  await survives(context, 0, async () => {
    await killS3();
    try {
      assert.equal(await sh(sandbox, 'cat word'), 'second');
      assert.match(await stop(), /^503 .*store_unavailable/);
      assert.equal((await sessionOf(session)).status, 'stopping');
    } finally {
      await startS3();
    }
    await eventually(async () => assert.equal((await sessionOf(session)).status, 'stopped'), 120_000);
    assert.match(await stop(), /^200 .*"snapshot"/);
  });
  assert.equal(await sh(sandbox, 'cat word'), 'second');
});

long('a node that is drained saves its sandboxes first', async (context) => {
  const { sandbox, owner } = await witness();
  await survives(context, 1, async (progress) => {
    assert.equal(await owner.stop(), 0);
    assert.equal(await sql('SELECT count(*) FROM nodes'), '2');
    await progress();
    assert.equal(await sh(sandbox, 'cat word'), 'second');
    await owner.start(...OPTIONS);
  });
});

long("a plan's limits hold over all nodes", async () => {
  const project = ['--team', 'acme', '--project', 'small'];
  const token = await administer('token', 'create', ...project);
  await administer('project', 'set', ...project, '--plan', 'hobby', '--limit', 'sandboxes=2');
  const created = await Promise.all([1, 2, 3, 4, 5, 6].map(() => api('POST', '/v2/sandboxes', {}, token)));
  assert.deepEqual(created.map(({ status }) => status).sort(), [200, 200, 402, 402, 402, 402]);

  await administer('project', 'set', ...project, '--limit', 'requests-per-minute=20');
  // So that all of them fall in one minute.
  await sleep(60_500 - (Date.now() % 60_000));
  const listed = await Promise.all(Array.from({ length: 45 }, () => api('GET', '/v2/sandboxes', undefined, token)));
  assert.equal(listed.filter(({ status }) => status === 200).length, 20);
});

long("chunks that snapshots share count once towards a plan's storage", async () => {
  const project = ['--team', 'acme', '--project', 'frugal'];
  const token = await administer('token', 'create', ...project);
  await administer('project', 'set', ...project, '--plan', 'hobby', '--limit', 'storage=100M');
  let { session } = await ok('POST', '/v2/sandboxes', { name: 'kept' }, token);
  async function writeAndStop(size: string) {
    const command = { command: 'sh', args: ['-c', `head -c ${size} /dev/urandom >> file`], wait: true };
    await api('POST', `/v2/sandboxes/sessions/${session.id}/cmd`, command, token);
    return (await ok('POST', `/v2/sandboxes/sessions/${session.id}/stop`, undefined, token)).snapshot.sizeBytes;
  }
  for (const size of ['40M', '0', '0', '0']) {
    assert.ok((await writeAndStop(size)) > 40 << 20);
    ({ session } = await ok('GET', '/v2/sandboxes/kept?resume=true', undefined, token));
  }
  await writeAndStop('80M');
  assert.equal((await api('GET', '/v2/sandboxes/kept?resume=true', undefined, token)).status, 402);
});

long("a node that would choose another kind of kernel than the fleet's refuses to start", async () => {
  await nodes[0].stop();
  await sql("UPDATE server_keys SET sealed = 'microVMs' WHERE name = 'guest kernel'");
  await assert.rejects(
    nodes[0].start(...OPTIONS, '--isolation', 'auto'),
    /on microVMs, but this host would use gVisor/,
  );
  await nodes[0].start(...OPTIONS, '--isolation', 'gvisor');
  await nodes[1].stop();
  await nodes[1].start(...OPTIONS, '--isolation', 'auto');
});

long('snapshots, drives, output, audit trails and workers outlive every node and its files', async () => {
  const drive = await Drive.getOrCreate({ name: 'kept' });
  const sandbox = await Sandbox.create({ mounts: { '/data': drive } });
  const command = await sandbox.runCommand('sh', ['-c', 'echo on the drive > /data/word; echo paused | tee word']);
  await ok('POST', `/v2/sandboxes/sessions/${sandbox.currentSession().sessionId}/pause`);
  const other = await Sandbox.create();
  await sh(other, 'head -c 20M /dev/urandom > big; sha256sum big > sum');
  const { snapshotId } = await other.snapshot();
  await deploy('sums', plain({ twice: '({ n }) => (console.log("doubling"), 2 * n)' }));
  assert.equal(await result('sums', 'twice', { n: 1 }), 2);
  const [{ id: run }] = (await ok('GET', '/v1/workers/sums/runs')).runs;

  assert.deepEqual(await Promise.all(nodes.map((node) => node.stop())), [0, 0, 0]);
  for (const { data } of nodes) rmSync(data, { recursive: true });
  await Promise.all(nodes.map((node) => node.start(...OPTIONS)));
  await allReady();

  assert.equal(await command.stdout(), 'paused\n');
  assert.ok((await audit(sandbox)).some(({ detail }) => detail?.includes('tee word')));
  assert.match((await api('GET', `/v1/runs/${run}/logs`)).text, /doubling/);
  assert.equal(await sh(sandbox, 'cat word /data/word'), 'paused\non the drive');
  const copy = await Sandbox.create({ source: { type: 'snapshot', snapshotId } });
  assert.equal(await sh(copy, 'sha256sum --check sum'), 'big: OK');
  for (const node of nodes) assert.equal(await through(node, () => result('sums', 'twice', { n: 21 })), 42);
});

// Last, since it takes the sync's cursor back too.
long('nodes on a restored database serve what it knows, and delete nothing until the operator accepts it', async () => {
  const running = await witness();
  const [database, backup] = [storeSettings.GLOVEBOX_DATABASE, `${directory}/backup.sql`];
  await deploy('gone', plain({ twice: '({ n }) => 2 * n' }));
  const source = await api('GET', '/v1/workers/gone/source');
  await must('pg_dump', '--file', backup, database);
  await sh(running.sandbox, 'echo third | tee word /data/word');
  await running.sandbox.delete();
  await running.drive.delete();
  await ok('DELETE', '/v1/workers/gone');
  await eventually(
    async () => assert.equal(await sql('SELECT count(*) FROM saved_disks WHERE forgotten'), '0'),
    90_000,
  );
  assert.notEqual(await sql('SELECT count(*) FROM trash'), '0');

  assert.deepEqual(await Promise.all(nodes.map((node) => node.stop())), [0, 0, 0]);
  await sql('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
  await must('psql', '-X', '--set=ON_ERROR_STOP=1', '--file', backup, database);
  await Promise.all(nodes.map((node) => node.start(...OPTIONS)));
  await allReady();
  for (const { log } of nodes) assert.match(log, /restored from a backup.*accept-restore/);
  const { databaseAt, bucketAt } = (await asOperator('GET', '/v1/nodes')).restoredDatabase;
  assert.ok(databaseAt < bucketAt);

  await untilLost(running.session);
  const sandbox = await Sandbox.get({ name: running.sandbox.name, resume: false });
  await wentBack(sh(sandbox, 'true'));
  assert.equal(await sh(sandbox, 'cat word /data/word'), 'second\nsecond');
  assert.equal(await running.command.stdout(), 'first\n');
  assert.equal(await result('gone', 'twice', { n: 2 }), 4);
  const restored = await api('GET', '/v1/workers/gone/source');
  assert.deepEqual([restored.status, restored.text], [200, source.text]);
  assert.deepEqual(await asOperator('POST', '/v1/nodes/accept-restore'), { accepted: true });
  assert.equal((await asOperator('GET', '/v1/nodes')).restoredDatabase, undefined);
});
