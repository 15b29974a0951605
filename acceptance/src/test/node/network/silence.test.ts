// What takes longer than every idle timeout, and almost no CPU.
import { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { api, GLOVEBOX, host, openLab, SERVER_URL } from './lab.ts';

await openLab();

test('a silent command finishes, a reader that reconnects gets each byte once, and a quiet tunnel stays open', async () => {
  const sandbox = await Sandbox.create();
  const script = 'echo one; sleep 130; echo two';
  const { cmdId } = await sandbox.runCommand({ cmd: 'sh', args: ['-c', script], detached: true });
  const path = `/v2/sandboxes/sessions/${sandbox.currentSession().sessionId}/cmd/${cmdId}`;
  const headers = { authorization: `Bearer ${process.env.GLOVEBOX_TOKEN}` };
  const dropped = ((await fetch(`${SERVER_URL}${path}/logs`, { headers })).body ?? assert.fail()).getReader();
  assert.match(String(Buffer.from((await dropped.read()).value ?? [])), /one/);
  await dropped.cancel();

  const [waited, logs, ...clients] = await Promise.all([
    api('GET', `${path}?wait=true`),
    api('GET', `${path}/logs`),
    host(GLOVEBOX, ['ssh', sandbox.name, script]),
    host(GLOVEBOX, ['logs', '--follow', sandbox.name, cmdId]),
  ]);
  assert.equal(waited.json().command.exitCode, 0);
  assert.deepEqual(
    logs.text.split('\n').flatMap((line) => (line ? JSON.parse(line).data : [])),
    ['one\n', 'two\n'],
  );
  assert.deepEqual(clients, Array(2).fill({ code: 0, out: 'one\ntwo\n', err: '' }));
});
