// Each published version of Vercel's SDKs, and the examples that give a sandbox to an agent.
import { Usage } from '@openai/agents';
import * as newest from '@vercel/sandbox';
import { MockLanguageModelV4 } from 'ai/test';
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import vm from 'node:vm';
import * as aiSdk from '../../../../../examples/agents/ai-sdk.ts';
import * as openAi from '../../../../../examples/agents/openai-agents.ts';
import { ADDRESS, directory, requests } from './hosts.ts';
import { api, eventually, GLOVEBOX, host, INJECT, MASKED, openLab, SECRET, SERVER_URL, sh } from './lab.ts';

await openLab('--region', 'lab1');

type Sdk = typeof newest;
const versions: [number, Sdk][] = [
  [1, await import('vercel-sandbox-1')],
  [2, await import('vercel-sandbox-2')],
  [3, await import('vercel-sandbox-3')],
  [5, newest],
] as never;

function from(first: number, name: string, body: (sdk: Sdk, version: number) => Promise<void>) {
  for (const [version, sdk] of versions.slice(versions.findIndex(([number]) => number === first)))
    test(`${version}.x: ${name}`, () => body(sdk, version));
}

from(1, 'commands and files', async ({ Sandbox }) => {
  const sandbox = await Sandbox.create({ env: { A: '1' } });
  const args = ['-c', 'echo $A $B $PWD; id -u >&2; exit 3'];
  const ran = await sandbox.runCommand({ cmd: 'sh', args, env: { B: '€' }, cwd: '/tmp', sudo: true });
  assert.deepEqual([ran.exitCode, await ran.stdout(), await ran.stderr()], [3, '1 € /tmp\n', '0\n']);
  const command = await sandbox.runCommand({ cmd: 'sh', args: ['-c', 'echo ready; sleep 300'], detached: true });
  for await (const log of command.logs()) {
    assert.equal(log.data, 'ready\n');
    await command.kill();
  }
  assert.equal((await command.wait()).exitCode, 143);
  assert.equal(await (await sandbox.getCommand(command.cmdId)).output('both'), 'ready\n');

  await sandbox.mkDir('made');
  await sandbox.writeFiles([{ path: 'made/run', content: Buffer.from('echo ran'), mode: 0o755 }]);
  assert.equal(await sh(sandbox, 'made/run'), 'ran');
  assert.equal(await text((await sandbox.readFile({ path: 'made/run' })) ?? assert.fail()), 'echo ran');
  await sandbox.downloadFile({ path: 'made/run' }, { path: join(directory, 'run') });
  assert.equal(readFileSync(join(directory, 'run'), 'utf8'), 'echo ran');
  assert.equal(await sandbox.readFileToBuffer({ path: 'missing' }), null);

  const { fs } = sandbox;
  const root = await fs.mkdtemp('/tmp/fs-');
  await fs.mkdir(`${root}/a/b`, { recursive: true });
  await fs.writeFile(`${root}/one`, 'abc');
  await fs.appendFile(`${root}/one`, 'def');
  await fs.truncate(`${root}/one`, 4);
  await fs.copyFile(`${root}/one`, `${root}/two`);
  await fs.rename(`${root}/two`, `${root}/three`);
  await fs.symlink('three', `${root}/link`);
  await Promise.all([fs.chmod(`${root}/three`, 0o600), fs.unlink(`${root}/one`), fs.rmdir(`${root}/a/b`)]);
  const [stat, link] = await Promise.all([fs.stat(`${root}/link`), fs.lstat(`${root}/link`), fs.access(root)]);
  await fs.chown(`${root}/three`, stat.uid, stat.gid);
  assert.deepEqual([stat.size, stat.mode & 0o777, link.isSymbolicLink()], [4, 0o600, true]);
  assert.deepEqual(
    await Promise.all([
      fs.readFile(`${root}/link`, 'utf8'),
      fs.readlink(`${root}/link`),
      fs.realpath(`${root}/link`),
      fs.readdir(root),
    ]),
    ['abcd', 'three', `${root}/three`, ['a', 'link', 'three']],
  );
  await fs.rm(root, { recursive: true });
  assert.equal(await fs.exists(root), false);
});

from(1, 'ports, policies, timeouts, snapshots and usage', async ({ Sandbox, Snapshot }) => {
  const sandbox = await Sandbox.create({ ports: [3000], timeout: 60_000, networkPolicy: 'deny-all' });
  const server = `require('http').createServer((_, reply) => reply.end('served')).listen(3000)`;
  await sandbox.runCommand({ cmd: 'node', args: ['-e', server], detached: true });
  await sandbox.updateNetworkPolicy({ allow: { 'ok.test': [INJECT] } });
  assert.equal(await sh(sandbox, 'echo kept > note; curl -s https://ok.test/echo'), `you sent ${MASKED}`);
  await eventually(async () => assert.equal(await (await fetch(sandbox.domain(3000))).text(), 'served'));
  await sandbox.extendTimeout(1000);
  const { snapshotId } = await sandbox.snapshot();
  const copy = await Sandbox.create({ source: { type: 'snapshot', snapshotId } });
  assert.equal(await sh(copy, 'cat note'), 'kept');
  await copy.stop();
  assert.ok(Number(copy.activeCpuUsageMs) > 0 && Number(copy.networkTransfer?.ingress) > 0);
  const snapshot = await Snapshot.get({ snapshotId });
  await snapshot.delete();
  assert.equal(snapshot.status, 'deleted');
});

test('1.x: lookups and pagination', async () => {
  const { Sandbox, Snapshot } = await import('vercel-sandbox-1');
  const [older, newer] = [await Sandbox.create(), await Sandbox.create({ runtime: 'node24' })];
  const { json: first } = await Sandbox.list({ limit: 1 });
  const { json: second } = await Sandbox.list({ limit: 1, until: first.pagination.next ?? 0 });
  assert.deepEqual([first.sandboxes[0].id, second.sandboxes[0].id], [newer.sandboxId, older.sandboxId]);
  assert.equal((await Sandbox.list({ since: newer.createdAt })).json.sandboxes.length, 1);
  assert.equal((await (await Sandbox.get({ sandboxId: older.sandboxId })).stop({ blocking: true })).status, 'stopped');
  await newer.snapshot();
  assert.equal((await Snapshot.list()).json.snapshots[0].sourceSandboxId, newer.sandboxId);
});

from(2, 'names, resuming, forks, updates, pagination and regions', async ({ Sandbox, Snapshot }, version) => {
  const sandbox = await Sandbox.getOrCreate({ name: 'named', tags: { kind: 'first' } });
  await sandbox.fs.writeFile('note', 'kept');
  await sandbox.stop();
  const content = randomBytes(5_000_000);
  await sandbox.writeFiles([{ path: 'large', content }]);
  assert.ok(content.equals((await sandbox.readFileToBuffer({ path: 'large' })) ?? Buffer.of()));
  assert.equal((await (await sandbox.listSessions({ limit: 1 })).toArray()).length, 2);
  assert.equal(await sh(sandbox.currentSession() as never, 'cat note'), 'kept');
  const [{ id: snapshotId }] = (await sandbox.listSnapshots()).snapshots;
  assert.equal((await Snapshot.tree({ snapshotId })).anchor?.snapshot.id, snapshotId);
  assert.equal((await Snapshot.list({ name: 'named' })).snapshots.length, 1);

  await sandbox.update({ timeout: 400_000, tags: { kind: 'updated' }, networkPolicy: 'deny-all' });
  const fork = await Sandbox.fork({ sourceSandbox: 'named', name: 'fork', persistent: false });
  const listed = await (await Sandbox.list({ tags: { kind: 'updated' }, limit: 1 })).toArray();
  assert.deepEqual(
    listed.map((each) => [each.name, each.timeout, each.networkPolicy?.mode, each.region]),
    ['fork', 'named'].map((name) => [name, 400_000, 'deny-all', 'lab1']),
  );
  assert.equal(await fork.fs.readFile('note', 'utf8'), 'kept');
  await fork.delete();
  await assert.rejects(Sandbox.get({ name: 'fork' }), /404/);

  await (await Sandbox.getOrCreate({ name: 'ephemeral', persistent: false })).stop();
  assert.equal((await Sandbox.getOrCreate({ name: 'ephemeral', resume: true })).status, 'running');
  if (version >= 3) await assert.rejects(Sandbox.create({ region: 'iad1' }), /400/);
});

from(2, 'users, groups and terminals', async ({ Sandbox }) => {
  const sandbox = await Sandbox.create();
  const [first, second] = [await sandbox.createUser('first'), await sandbox.createUser('second')];
  await first.mkDir('own');
  await first.writeFiles([{ path: 'own/note', content: Buffer.from('mine') }]);
  assert.equal(String(await sandbox.asUser('first').readFileToBuffer({ path: 'own/note' })), 'mine');
  assert.match(await (await second.runCommand('cat', ['/home/first/own/note'])).stderr(), /Permission denied/);
  assert.equal(await text((await first.readFile({ path: 'own/note' })) ?? assert.fail()), 'mine');
  assert.equal(
    readFileSync(String(await first.downloadFile({ path: 'own/note' }, { path: join(directory, 'own') })), 'utf8'),
    'mine',
  );
  const env = { FIRST: 'a', KEY: SECRET };
  assert.equal(await (await first.runCommand({ cmd: 'printenv', args: ['KEY'], env })).stdout(), `${SECRET}\n`);
  for (const path of [`sessions/${sandbox.currentSession().sessionId}/cmd`, `${sandbox.name}/audit`])
    assert.match((await api('GET', `/v2/sandboxes/${path}`)).text, /KEY=\*\*\*\W+printenv/);
  const { sharedDir } = await sandbox.createGroup('both');
  await first.addToGroup('both');
  await sandbox.addUserToGroup('second', 'both');
  await first.runCommand('touch', [`${sharedDir}/shared`]);
  assert.equal(await (await second.runCommand('ls', [sharedDir])).stdout(), 'shared\n');
  await sandbox.removeUserFromGroup('second', 'both');
  await first.removeFromGroup('both');
  assert.notEqual((await second.runCommand('ls', [sharedDir])).exitCode, 0);

  const { url, token } = await sandbox.openInteractive();
  const socket = Object.assign(new WebSocket(`${url}?token=${token}`), { binaryType: 'arraybuffer' });
  let screen = '';
  socket.onmessage = ({ data }) => (screen += Buffer.from(data));
  socket.onopen = () => socket.send(JSON.stringify({ type: 'start', command: 'id', args: ['-un'] }));
  await once(socket, 'close');
  assert.equal(screen, `${(await sandbox.getDefaultUser()).username}\r\n{"code":0,"type":"exit"}`);
});

from(3, 'stdin and drives', async ({ Sandbox, Drive }) => {
  const drive = await Drive.getOrCreate({ name: 'data', region: 'lab1' });
  const sandbox = await Sandbox.create({ mounts: { '/data': drive } });
  const stdin = Readable.from([Buffer.alloc(1_200_000)]);
  await sandbox.runCommand({ cmd: 'sh', args: ['-c', 'wc -c > /data/count'], stdin });
  const [copy, reader] = [
    await drive.fork({ name: 'copy' }),
    await Sandbox.create({ mounts: { '/data': drive.snapshot() } }),
  ];
  assert.equal(await sh(reader, 'cat /data/count'), '1200000');
  assert.deepEqual(
    (await (await Drive.list({ limit: 1 })).toArray()).map(({ name }) => name),
    ['copy', 'data'],
  );
  await sandbox.stop();
  await Promise.all([copy, await Drive.get({ name: 'data' })].map((each) => each.delete()));
});

test('the Python SDK works async and sync, also beside a proxy', async () => {
  const run = (form: string) =>
    host('.build/python/bin/python', ['acceptance/src/test/python/sdk.py', form], { HTTPS_PROXY: 'http://no.test:1' });
  for (const { out, err } of await Promise.all(['async', 'sync'].map(run))) assert.equal(out, 'passed\n', err);
  const trail = (await api('GET', '/v2/sandboxes/sync/audit')).text;
  assert.deepEqual([trail.includes('KEY=***'), trail.includes('hunter2')], [true, false]);
});

const SCRIPT = JSON.stringify({ script: 'python3 -c "print(6 * 7)"' });

test("the example gives a sandbox to Vercel's AI SDK", async () => {
  const model = new MockLanguageModelV4({
    doGenerate: async ({ prompt }) =>
      ({
        content: [
          prompt.length === 1
            ? { type: 'tool-call', toolCallId: 'call', toolName: 'bash', input: SCRIPT }
            : { type: 'text', text: JSON.stringify(prompt.at(-1)) },
        ],
        finishReason: { unified: prompt.length === 1 ? 'tool-calls' : 'stop' },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      }) as never,
  });
  assert.match(await aiSdk.ask(model, 'What is six times seven?'), /"exitCode":0,"output":"42\\n"/);
});

test('the example gives a sandbox to the OpenAI Agents SDK', async () => {
  const getResponse = async ({ input }: { input: object[] }) => ({
    usage: new Usage(),
    output: [
      input.length === 1
        ? { type: 'function_call', callId: 'call', name: 'bash', arguments: SCRIPT }
        : {
            type: 'message',
            role: 'assistant',
            content: [{ type: 'output_text', text: JSON.stringify(input.at(-1)) }],
          },
    ],
  });
  assert.match(String(await openAi.ask({ getResponse } as never, 'What is six times seven?')), /output\\":\\"42/);
});

/** Runs a script in a shell that `glovebox env` has pointed here. In it, $ELSEWHERE is one of the lab's hosts. */
const afterEnv = (script: string, ...args: string[]) =>
  host('bash', ['-c', `eval "$("$0" env)"; ${script}`, GLOVEBOX, ...args], {
    ELSEWHERE: `http://${ADDRESS['no.test']}`,
  });

test('no variable of Vercel holds a working token, in the shell or in a redirected program', async () => {
  const { out, err } = await afterEnv(
    'node -p "$1"; python3 -c "$2"',
    'JSON.stringify(process.env)',
    'import json, os; print(json.dumps(dict(os.environ)))',
  );
  for (const line of out.trim().split('\n')) {
    const variables: Record<string, string> = JSON.parse(line);
    const holders = Object.keys(variables).filter((name) => variables[name].includes(variables.GLOVEBOX_TOKEN));
    assert.deepEqual(holders, ['GLOVEBOX_TOKEN'], err);
    const [standIn] = variables.VERCEL_OIDC_TOKEN.split('\n');
    const reply = await host('curl', ['-s', '--noproxy', '*', '--oauth2-bearer', standIn, `${SERVER_URL}/v2/user`]);
    assert.match(reply.out, /not issued by this server/);
  }
});

test('a client that misses the redirect sends nothing', async () => {
  const sdk = `import { Sandbox } from '@vercel/sandbox';
    await Sandbox.create({ env: { KEY: 'mine' }, fetch: (_, request) => fetch(process.env.ELSEWHERE, request) })`;
  const gateway = `import { createGateway, generateText } from 'ai';
    const model = createGateway({ baseURL: process.env.ELSEWHERE })('a/b');
    await generateText({ model, prompt: 'my code', maxRetries: 0 })`;
  const python = `import os, vercel.api, vercel.sandbox.sync as sdk
with vercel.api.session(service_options=[sdk.SandboxServiceOptions(base_url=os.environ["ELSEWHERE"])]):
    sdk.create_sandbox(env={"KEY": "mine"})`;
  // As under `npm run`, the parent is redirected and the child is not.
  const parent = `require('child_process').execFileSync('.build/python/bin/python', ['-Ic', process.argv[1]])`;
  const cases = [
    [/invalid header value/, 'NODE_OPTIONS= node --input-type=module -e "$1"', sdk],
    [/needs a key of its own/, 'node --input-type=module -e "$1"', gateway],
    [/Illegal header value/, 'node -e "$1" "$2"', parent, python],
  ] as const;
  const results = await Promise.all(cases.map(([, script, ...args]) => afterEnv(script, ...args)));
  assert.deepEqual(requests, []);
  results.forEach(({ err }, index) => assert.match(err, cases[index][0]));
});

test('the stand-in becomes the token in the header for the API, and nowhere else', async () => {
  const standIn = String(process.env.GLOVEBOX_STAND_IN);
  const headers = { authorization: `Bearer ${standIn}` };
  const get = (url: string) =>
    new Promise<IncomingMessage>((done, fail) => https.get(url, { headers }, done).on('error', fail));
  assert.match(await text(await get('https://vercel.com/api/v2/user')), /acme/);
  const sandbox = await newest.Sandbox.create({ ports: [3000], env: { SENT: headers.authorization } });
  const echo = `require('http').createServer((request, reply) => reply.end(request.headers.authorization)).listen(3000)`;
  await sandbox.runCommand({ cmd: 'node', args: ['-e', echo], detached: true });
  assert.equal(await sh(sandbox, 'echo $SENT'), headers.authorization);
  await eventually(async () => assert.equal(await text(await get(sandbox.domain(3000))), headers.authorization));
  const lookUp = `globalThis[Symbol.for('@vercel/request-context')].get().headers['x-vercel-oidc-token']`;
  assert.equal(vm.runInContext(lookUp, vm.createContext()), standIn, 'as under Jest');
});
