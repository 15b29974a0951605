// Drives the published SDK and CLI against the server that `glovebox env` has pointed them at.
import { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { test } from 'node:test';

await test('a stopped sandbox resumes on the next call, even a large write', async () => {
  const sandbox = await Sandbox.create({ name: 'resumes', tags: { kind: 'sdk' } });
  await sandbox.fs.writeFile('note.txt', 'kept');
  await sandbox.stop();
  const content = randomBytes(5_000_000);
  await sandbox.writeFiles([{ path: 'large', content }]);
  assert.ok(content.equals((await sandbox.readFileToBuffer({ path: 'large' })) ?? Buffer.of()));
  assert.equal(await sandbox.fs.readFile('note.txt', 'utf8'), 'kept');
  assert.equal(await sandbox.readFileToBuffer({ path: 'missing' }), null);
  assert.equal((await sandbox.listSessions()).sessions.length, 2);

  await sandbox.update({ timeout: 400_000, tags: { kind: 'updated' }, networkPolicy: 'deny-all' });
  const [listed] = (await Sandbox.list({ tags: { kind: 'updated' } })).sandboxes;
  assert.deepEqual([listed?.name, listed?.timeout, listed?.networkPolicy?.mode], ['resumes', 400_000, 'deny-all']);
});

await test('getOrCreate replaces an ephemeral sandbox that has stopped', async () => {
  const first = await Sandbox.getOrCreate({ name: 'ephemeral', persistent: false });
  await first.fs.writeFile('note.txt', 'lost');
  await first.stop();
  const second = await Sandbox.getOrCreate({ name: 'ephemeral', resume: true });
  assert.deepEqual(await second.fs.readdir('.').then((names) => names.filter((name) => name === 'note.txt')), []);
});

await test('detached commands, logs, stdin and kill', async () => {
  const sandbox = await Sandbox.create();
  const counted = await sandbox.runCommand({
    cmd: 'wc',
    args: ['-c'],
    stdin: Readable.from([Buffer.alloc(1_200_000)]),
  });
  assert.equal(await counted.stdout(), '1200000\n');

  const command = await sandbox.runCommand({ cmd: 'sh', args: ['-c', 'echo ready; sleep 300'], detached: true });
  for await (const log of command.logs()) {
    assert.equal(log.data, 'ready\n');
    await command.kill();
  }
  assert.equal((await command.wait()).exitCode, 143);
  assert.equal(await (await sandbox.getCommand(command.cmdId)).stdout(), 'ready\n');
});

await test('users are kept apart', async () => {
  const sandbox = await Sandbox.create();
  const [first, second] = [await sandbox.createUser('first'), await sandbox.createUser('second')];
  await first.writeFiles([{ path: 'private.txt', content: Buffer.from('mine') }]);
  assert.equal(await (await first.runCommand('cat', ['private.txt'])).stdout(), 'mine');
  assert.match(await (await second.runCommand('cat', ['/home/first/private.txt'])).stderr(), /Permission denied/);
});

await test('the CLI creates, runs, lists and removes', () => {
  const cli = (...args: string[]): string =>
    execFileSync('node_modules/.bin/sandbox', args, { encoding: 'utf8', stdio: 'pipe' });
  cli('create', '--name', 'from-cli');
  assert.match(cli('exec', 'from-cli', '--', 'id', '-un'), /ubuntu/);
  assert.match(cli('list'), /from-cli/);
  cli('remove', 'from-cli');
  assert.doesNotMatch(cli('list', '--all'), /from-cli/);
});
