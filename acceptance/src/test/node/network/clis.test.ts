// Our command line and Vercel's, with their shells on a real terminal.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { directory } from './hosts.ts';
import { api, eventually, GLOVEBOX, glovebox, host, openLab } from './lab.ts';
import { folder } from './worker-lab.ts';

await openLab();

const VERCEL = resolve('node_modules/.bin/sandbox');
const PROMPT = /~\$ |▲.*\/vercel/s;
const json = async (...args: string[]) => JSON.parse(await glovebox(...args, '--json'));
const create = (name: string) => api('POST', '/v3/sandboxes', { name, env: { GREETING: 'from the sandbox' } });

async function succeeds(program: string, ...args: string[]): Promise<string> {
  const { code, out, err } = await host(program, args);
  assert.equal(code, 0, `${args.join(' ')}: ${err}`);
  return out;
}
const vercel = (line: string) => succeeds(VERCEL, ...line.split(' '));

function onTerminal(...command: string[]) {
  const child = spawn('python3', ['acceptance/src/test/python/terminal.py', ...command], {
    env: { ...process.env, TERM: 'xterm' },
  });
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (screen += text.replaceAll('\r\r', '\r')));
  const send = (...step: unknown[]) => child.stdin.write(`${JSON.stringify(step)}\n`);
  return {
    send,
    ended: once(child, 'close').then(([code]) => [code, screen.split('\n').at(-1)]),
    async type(keys: string, expected: RegExp) {
      send('type', keys);
      await eventually(() => assert.match(screen, expected)).catch((error) => (child.kill(), Promise.reject(error)));
      screen = '';
    },
  };
}

for (const [name, ...command] of [
  ['our shell', GLOVEBOX, 'shell', 'web'],
  ["Vercel's shell", VERCEL, 'connect', 'web'],
]) {
  test(`${name} is a real terminal, with resizing, Ctrl-C and full-screen programs`, async () => {
    await create('web');
    const { type, send, ended } = onTerminal(...command);
    await type('', PROMPT);
    await type('stty size; echo "$GREETING" €\r', /30 100\r\nfrom the sandbox €/);
    await type(`sh -c 'trap "stty size" WINCH; echo $((1+1))waiting; while sleep 0.1; do :; done'\r`, /2waiting/);
    send('resize', 120, 40);
    await type('', /40 120/);
    await type('\x03', PROMPT);
    await type('echo code $?\r', /code 130/);
    // eslint-disable-next-line no-control-regex
    await type('seq 1000 | less\r', /\x1b\[\?1049h.*\n39\r\n/s);
    await type('G', /1000\r\n.*END/s);
    await type('q', /1049l/);
    await type('stty raw; echo raw$?; head -c2 | od -An -tx1; stty -raw\r', /raw0/);
    await type('\x03\x1a', /03 1a.*(~\$ |▲)/s);
    send('type', 'exit 7\r');
    assert.deepEqual(await ended, [7, 'modes kept']);
  });
}

test('ssh gives a login shell with the variables of the sandbox', async () => {
  await create('web');
  const { type, send, ended } = onTerminal(GLOVEBOX, 'ssh', 'web');
  await type('', PROMPT);
  await type('stty size; echo "$GREETING"\r', /30 100\r\nfrom the sandbox/);
  send('type', 'exit 7\r');
  assert.deepEqual(await ended, [7, 'modes kept']);
});

test("Vercel's CLI has all of its subcommands", async () => {
  await vercel('drives get-or-create data');
  await vercel('create --name web --publish-port 3000 --tag kind=cli --mount data:/data');
  const file = join(folder({ note: 'copied' }), 'note');
  await succeeds(VERCEL, 'cp', file, 'web:note');
  await succeeds(VERCEL, 'cp', 'web:note', `${file}.back`);
  const [ran, listed, drives, alone] = await Promise.all(
    ['exec web -- cat note', 'list', 'drives list', 'run --silent --rm -- id -un'].map(vercel),
  );
  assert.deepEqual([ran, alone, readFileSync(`${file}.back`, 'utf8')], ['copied', 'ubuntu\n', 'copied']);
  assert.match(listed + drives, /web.*running.*data/s);

  await vercel('snapshot web --stop');
  const id = (await api('GET', '/v2/sandboxes/web')).json().sandbox.currentSnapshotId;
  const settings = [
    'vcpus web 1',
    'timeout web 10m',
    'persistent web true',
    'region web iad1',
    'failover-regions web none',
    'network-id web none',
    'mounts web',
    'network-policy web --allowed-domain ok.test',
    'snapshot-expiration web 7d',
    'keep-last-snapshots web 3',
    `current-snapshot web ${id}`,
    'ports web -p 4000',
    'tags web --tag kind=changed',
  ];
  await Promise.all(settings.map((setting) => vercel(`config ${setting}`)));
  await vercel('config keep-last-snapshots-for web 2d');
  await vercel('config delete-evicted-snapshots web false');
  const [config, sessions, ...snapshots] = await Promise.all(
    ['config list web', 'sessions list --all web', 'snapshots list', `snapshots get ${id}`, 'snapshots tree web'].map(
      vercel,
    ),
  );
  assert.match(config, /vCPUs +1.*10 minutes.*4000.*kind=changed/s);
  assert.match(sessions, /sbx_.*stopped/);
  snapshots.forEach((shown) => assert.ok(shown.includes(id), shown));

  await vercel('fork web --name copy');
  const { type, send, ended } = onTerminal(VERCEL, 'sh', '--name', 'shell');
  await type('', PROMPT);
  send('type', 'exit\r');
  assert.equal((await ended)[0], 0);
  await Promise.all(['stop copy', 'drives rm data', `snapshots rm ${id}`, 'telemetry status'].map(vercel));
  await vercel('remove web copy');
  assert.doesNotMatch(await vercel('list --all'), /web|copy/);
});

test('our CLI makes, uses, saves, forks and removes sandboxes', async () => {
  await glovebox('drives', 'create', 'cache', '--size', '64M');
  const flags = '--timeout 10m --vcpus 1 --memory 1G -e A=1 --tag kind=cli -p 3000 --mount cache:/cache --deny-all';
  assert.equal(await glovebox('create', 'web', ...flags.split(' ')), 'web');
  assert.match(await glovebox('ls'), /^NAME +STATUS.*\nweb +running +universal +1 +1 GiB +\d+s ago +in 9m +kind=cli$/);
  assert.deepEqual(await json('ls', '--tag', 'kind=other'), []);
  const script = 'echo "$A $(cat)" | tee note /cache/note; exit 3';
  const piped = await host('sh', ['-c', 'echo in | "$0" exec web -- sh -c "$1"', GLOVEBOX, script]);
  assert.deepEqual(piped, { code: 3, out: '1 in\n', err: '' });

  await glovebox('policy', 'set', 'web', '--allow', 'ok.test');
  assert.deepEqual((await json('policy', 'get', 'web')).allowedDomains, ['ok.test']);
  const ports = await json('ports', 'web', '--add', '4000', '--remove', '3000');
  assert.match(JSON.stringify(ports), /^\[{"port":4000,"url":"http:\/\/sb-\w+\.localhost:7420"}]$/);
  const id = await glovebox('exec', '--detach', 'web', '--', 'sh', '-c', 'echo so far; sleep 300');
  await eventually(async () => assert.equal(await glovebox('logs', 'web'), 'so far'));
  assert.equal((await json('logs', '--list', 'web')).at(-1).id, id);

  const snapshot = await glovebox('snapshots', 'create', 'web');
  await glovebox('exec', 'web', 'rm', '-v', '--', 'note');
  await glovebox('snapshots', 'rollback', 'web', snapshot);
  await glovebox('drives', 'fork', 'cache', 'second');
  await glovebox('fork', 'web', 'copy', '--mount', 'second:/cache:ro');
  assert.equal(await glovebox('exec', 'copy', '--', 'cat', 'note', '/cache/note'), '1 in\n1 in');
  assert.equal((await json('stop', 'copy'))[0].status, 'stopped');
  assert.match(await glovebox('snapshots', 'ls', 'web'), new RegExp(`${snapshot} +[\\d.]+ .iB +manual`));
  await glovebox('rm', '--snapshots', 'copy', 'web');
  await glovebox('drives', 'rm', 'cache', 'second');
  assert.deepEqual(await Promise.all([json('ls'), json('drives', 'ls'), json('snapshots', 'ls', 'web')]), [[], [], []]);
});

test('cp and scp carry folders both ways', async () => {
  await create('web');
  const source = folder({ 'site/index é.html': 'one', 'site/deep/large': 'x'.repeat(3_000_000) });
  const config = join(directory, 'ssh-config');
  writeFileSync(config, await glovebox('ssh', '--print-config', 'web'));
  assert.deepEqual(await json('cp', join(source, 'site'), 'web:/tmp'), { files: 2, bytes: 3_000_003 });
  await succeeds('scp', '-F', config, '-r', join(source, 'site'), 'web.glovebox:other');
  await glovebox('exec', 'web', '--sudo', 'chmod', '-v', '600', 'other/index é.html');
  const [back, other] = [folder({}), folder({})];
  await glovebox('cp', 'web:other', join(back, 'site'));
  await succeeds('scp', '-F', config, '-r', 'web.glovebox:/tmp/site', other);
  assert.equal(statSync(join(back, 'site/index é.html')).mode & 0o777, 0o600);
  for (const copy of [back, other]) await succeeds('diff', '-r', source, copy);
  assert.equal(await succeeds('ssh', '-F', config, 'web.glovebox', 'ls /dev/shm | wc -l'), '1\n');
});

test('a failure has a line and a meaningful exit code, and an interrupted command ends', async () => {
  await create('web');
  for (const [line, code, message, env] of [
    ['create --timeout soon', 2, /duration with a unit/],
    ['stop nothing', 3, /no sandbox named 'nothing'/],
    ['ls', 4, /not issued by this server/, { GLOVEBOX_TOKEN: 'wrong' }],
    ['create web', 6, /already/],
    ['ls', 7, /nothing answers there/, { GLOVEBOX_URL: 'http://127.0.0.1:1' }],
    ['exec web -- no-such-program', 127, /not found/],
    ['exec --timeout 200ms web -- sleep 9', 124, /timeout/],
    ['exec web no-such-program -d -h', 127, /not found/],
    ['shell web', 125, /needs a terminal/],
  ] as const) {
    const failed = await host(GLOVEBOX, line.split(' '), env);
    assert.equal(failed.code, code, failed.err);
    assert.match(failed.err, message);
    assert.match(failed.err, /^(glovebox: .*\n){1,2}$/);
  }
  const child = spawn(GLOVEBOX, ['exec', 'web', '--', 'sh', '-c', 'echo up; sleep 300']);
  await once(child.stdout, 'data');
  child.kill('SIGINT');
  await once(child, 'close');
  assert.equal((await json('logs', '--list', 'web')).at(-1).exitCode, 143);
});

test('commands complete, and the client needs no launcher and nothing of Linux', async () => {
  const script =
    'source <("$0" completion); COMP_WORDS=(glovebox create --mem); COMP_CWORD=2 COMP_LINE="${COMP_WORDS[*]}"; _complete_glovebox; echo $COMPREPLY';
  assert.equal((await host('bash', ['-c', script, GLOVEBOX])).out, '--memory\n');
  const classes = await succeeds(
    '.build/current/jdk/bin/java',
    '-verbose:class',
    '-jar',
    '.build/current/glovebox.jar',
    'create',
    'plain',
  );
  assert.match(classes, /^plain$/m);
  assert.doesNotMatch(classes, /glovebox\.machine\.linux|io\.netty|org\.sqlite/);
});
