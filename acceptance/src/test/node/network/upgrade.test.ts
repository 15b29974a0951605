// The last release fills a data directory, and this build opens it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { after, afterEach, test } from 'node:test';
import { closeStores, must, openPostgres, STORES, storeSettings } from '../fleet/stores.ts';
import { directory, requests, startHosts } from './hosts.ts';
import { api, data, GLOVEBOX, INJECT, SECRET, server, SERVER_URL, startServer, stopServer } from './lab.ts';
import { deploy, ok, plain, result } from './worker-lab.ts';

const RELEASE = resolve('.build/release/glovebox');
/** What the release calls its builds of the default image and of gVisor. */
const RELEASE_RECIPES = ['universal-1c55acff', 'runsc-4bb47fb2'];
const SHARED_CACHE = process.env.GLOVEBOX_CACHE_DIR ?? '/var/cache/glovebox';
const cache = join(directory, 'cache');
const backup = join(directory, 'backup.tar.zst');
const ASK = 'curl -sfo /dev/null https://ok.test';

await startHosts();
Object.assign(process.env, { GLOVEBOX_CACHE_DIR: cache, GLOVEBOX_POOL: '0' });
after(async () => {
  await closeStores();
  rmSync(directory, { recursive: true });
});
afterEach(async () => {
  // The server may be one that leaves its sandboxes running.
  await stopServer();
  await must(GLOVEBOX, 'serve', '--drain', '--data-dir', data);
  await must('rm', '-rf', data, cache);
  assert.equal(new RegExp(`.*("level":"(ERROR|WARN)|${SECRET}).*`).exec(server.log)?.[0], undefined);
});

/** Nothing can be built without a network. Where a recipe has changed since the release, today's build stands in. */
const fillCache = () =>
  must(
    'bash',
    '-ec',
    `mkdir -p "$1"/v1/{builds,current} && cd "$1/v1/current"
    for recipe in ${RELEASE_RECIPES.join(' ')}; do
      for link in "$0/v1/current/\${recipe%-*}"-????????; do
        build=$(readlink "$link")
        cp -a "$link" .
        cp -alT "$link/" "$build" 2> /dev/null || cp -aT "$link/" "$build"
      done
      [[ -e $recipe ]] || ln -s "$build" $recipe
    done`,
    SHARED_CACHE,
    cache,
  );

async function session(name: string): Promise<string> {
  const resumed = await ok('GET', `/v2/sandboxes/${name}?resume=true`);
  assert.equal(resumed.session.notice, undefined);
  return `/v2/sandboxes/sessions/${resumed.session.id}`;
}

async function start(name: string, script: string): Promise<string> {
  const commands = `${await session(name)}/cmd`;
  return `${commands}/${(await ok('POST', commands, { command: 'bash', args: ['-ec', script] })).command.id}`;
}

async function output(command: string): Promise<string> {
  const { exitCode } = (await ok('GET', `${command}?wait=true`)).command;
  const lines = (await api('GET', `${command}/logs`)).text.split('\n').filter(Boolean);
  const text = lines.map((line) => JSON.parse(line).data).join('');
  assert.equal(exitCode, 0, text);
  return text.trim();
}

const sh = async (name: string, script: string) => output(await start(name, script));

async function assertSecretIsSentBy(call: () => Promise<unknown>): Promise<void> {
  requests.length = 0;
  await call();
  assert.deepEqual(
    requests.map(({ at, headers }) => [at, headers?.authorization]),
    [['ok.test', `Bearer ${SECRET}`]],
  );
}

/** Returns a command of each sandbox. Those of the paused and the running one wait for the file /dev/shm/go. */
async function fillWithRelease(): Promise<Record<string, string>> {
  await fillCache();
  process.env.GLOVEBOX_TOKEN = await must(RELEASE, 'token', 'create', '--data-dir', data, '--team=a', '--project=b');
  server.launcher = RELEASE;
  await startServer('--keep-running');
  server.launcher = GLOVEBOX;

  const commands: Record<string, string> = {};
  const fill = async (name: string, maxSizeBytes: number) => {
    await ok('POST', `/v1/drives/${name}`, { maxSizeBytes });
    await ok('POST', '/v3/sandboxes', {
      name,
      timeout: 600_000,
      env: { PASSWORD: `password of ${name}` },
      mounts: { '/data': { drive: name, mode: 'read-write' } },
      networkPolicy: { allow: { 'ok.test': [INJECT] } },
    });
    commands[name] = await start(name, `echo file > f; echo drive > /data/f; echo memory > /dev/shm/f; echo written`);
    await output(commands[name]);
    if (name === 'stopped') return ok('POST', `${await session(name)}/stop`);
    commands[name] = await start(name, 'echo before; until [ -e /dev/shm/go ]; do sleep 0.2; done; echo after');
    if (name === 'paused') await ok('POST', `${await session(name)}/pause`);
  };
  const fillWorker = async () => {
    await ok('POST', '/v1/workers/tool/env', { values: { KEY: SECRET }, domains: ['ok.test'] });
    await ok('POST', '/v1/workers/tool/env', { values: { UNITS: 'metric' } });
    const headers = '{ authorization: `Bearer ${process.env.KEY}` }';
    const ask = `async () => (await fetch('https://ok.test', { headers: ${headers} }), process.env.UNITS)`;
    await deploy('tool', plain({ ask }));
  };
  // A sandbox with a drive cannot be cloned.
  const fillPlain = async () => {
    await ok('POST', '/v3/sandboxes', { name: 'plain', timeout: 600_000 });
    await sh('plain', 'echo memory > /dev/shm/f');
    await ok('POST', `${await session('plain')}/pause`);
  };
  await Promise.all([
    fill('stopped', 1 << 26),
    fill('paused', 1 << 20),
    fill('running', 1 << 21),
    fillPlain(),
    fillWorker(),
  ]);
  return commands;
}

async function assertStoredIsWhole(commands: Record<string, string>): Promise<void> {
  assert.equal(await output(commands.stopped), 'written');
  for (const name of ['stopped', 'paused', 'running']) {
    const script = `cat f /data/f; echo $PASSWORD; echo new > /data/g; sudo id -u; ${ASK}`;
    await assertSecretIsSentBy(async () => assert.equal(await sh(name, script), `file\ndrive\npassword of ${name}\n0`));
  }
  await assertSecretIsSentBy(async () => assert.equal(await result('tool', 'ask'), 'metric'));
}

async function upgrade(commands: Record<string, string>): Promise<void> {
  await stopServer();
  await startServer();

  // This one still has the release's agent.
  const running = await session('running');
  assert.ok(commands.running.startsWith(running));
  const uploaded = await fetch(`${SERVER_URL}${running}/fs/write`, {
    method: 'POST',
    headers: { authorization: `Bearer ${process.env.GLOVEBOX_TOKEN}`, connection: 'close', 'x-cwd': '/tmp' },
    body: execFileSync('tar', ['-cz', 'LICENSE']),
  });
  assert.equal(uploaded.status, 200, await uploaded.text());
  assert.match((await api('POST', `${running}/fs/read`, { path: '/tmp/LICENSE' })).text, /Apache License/);
  await assertSecretIsSentBy(() => sh('running', `sudo true; ${ASK}`));
  await ok('POST', `${running}/pause`);

  await stopServer();
  await must('rm', '-r', cache);
  await startServer();
  for (const name of ['paused', 'running']) {
    assert.equal(await sh(name, 'cat /dev/shm/f; touch /dev/shm/go'), 'memory');
    assert.equal(await output(commands[name]), 'before\nafter');
  }
  await ok('POST', '/v2/sandboxes/plain/fork', { name: 'clone', live: true });
  assert.equal(await sh('clone', 'cat /dev/shm/f'), 'memory');
  await assertStoredIsWhole(commands);

  // The release gave none to a small drive.
  const disks = `/proc/${server.process?.pid}/root${data}/machine/disks`;
  const drives = readdirSync(disks).filter((name) => name.startsWith('drive_'));
  assert.equal(drives.length, 3);
  for (const name of drives) assert.match(await must('dumpe2fs', '-h', join(disks, name)), /has_journal/);
}

test("on SQLite all opens whole and needs the cache no more, and the release's backup restores", async () => {
  const commands = await fillWithRelease();
  // Packing the image would take as long as all the rest. StorageTest restores one.
  await must(RELEASE, 'backup', '--without-images', '--data-dir', data, backup);
  await upgrade(commands);

  await stopServer();
  await must('rm', '-r', data);
  await must(GLOVEBOX, 'restore', '--data-dir', data, backup);
  await fillCache();
  const earlierLog = server.log;
  await startServer();
  // A sandbox that was running is restored as after a power loss.
  server.log = earlierLog + server.log.slice(earlierLog.length).replaceAll(/.*ended by itself.*/g, '');
  await assertStoredIsWhole(commands);
});

test('on PostgreSQL all opens whole and needs the cache no more', async () => {
  await must('ip', 'address', 'add', `${STORES}/32`, 'dev', 'lo');
  await openPostgres();
  const { GLOVEBOX_DATABASE, GLOVEBOX_MASTER_KEY } = storeSettings;
  Object.assign(process.env, { GLOVEBOX_DATABASE, GLOVEBOX_MASTER_KEY });
  await upgrade(await fillWithRelease());
});
