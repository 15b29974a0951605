// sdk.ts STEP NAME: one step of fleet.sh, on the sandbox of that name, through Vercel's SDK.
import { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

const [step = '', name = ''] = process.argv.slice(2);

const SITE = `require('http').createServer((_, response) => response.end('page'))
  .on('upgrade', (_, socket) => {
    socket.write('HTTP/1.1 101 Switching Protocols\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n');
    socket.pipe(socket);
  }).listen(3000)`;

async function shell(sandbox: Sandbox, script: string): Promise<string> {
  const result = await sandbox.runCommand('bash', ['-ec', script]);
  assert.equal(result.exitCode, 0, await result.stderr());
  return (await result.stdout()).trim();
}

async function upload(sandbox: Sandbox): Promise<void> {
  const content = randomBytes(20 << 20);
  await sandbox.writeFiles([{ path: 'large', content }]);
  assert.equal(await shell(sandbox, 'sha256sum <large'), `${createHash('sha256').update(content).digest('hex')}  -`);
}

/** A proxy that buffered would hold the line until the command ended. */
async function stream(sandbox: Sandbox): Promise<void> {
  const command = await sandbox.runCommand({ cmd: 'bash', args: ['-c', 'echo first; sleep 1h'], detached: true });
  for await (const line of command.logs({ signal: AbortSignal.timeout(60_000) })) {
    assert.equal(line.data, 'first\n');
    break;
  }
  await command.kill();
}

async function preview(sandbox: Sandbox): Promise<void> {
  await sandbox.runCommand({ cmd: 'node', args: ['-e', SITE], detached: true });
  await shell(sandbox, 'curl --silent --retry 20 --retry-connrefused --retry-delay 1 localhost:3000');
  assert.equal(await (await fetch(sandbox.domain(3000))).text(), 'page');
  const url = sandbox.routes[0]?.url ?? '';
  assert.match(url, /^https:\/\/sb-\w+\.previews\.example\.net$/);
  const request = get(url, { headers: { connection: 'Upgrade', upgrade: 'websocket' } });
  const [, socket] = (await once(request, 'upgrade')) as [IncomingMessage, Duplex];
  socket.write('echo');
  assert.equal(String(await once(socket, 'data')), 'echo');
  socket.destroy();
}

const steps: Record<string, () => Promise<void>> = {
  async create() {
    const sandbox = await Sandbox.create({ name, ports: [3000], timeout: 3_600_000 });
    await sandbox.writeFiles([{ path: 'note', content: name }]);
    // What is in memory does not outlast a session.
    await shell(sandbox, 'touch /dev/shm/booted');
  },
  async use() {
    const sandbox = await Sandbox.get({ name });
    await upload(sandbox);
    await stream(sandbox);
    await preview(sandbox);
  },
  async 'runs-on'() {
    await shell(await Sandbox.get({ name }), 'test -e /dev/shm/booted');
  },
  async resume() {
    const sandbox = await Sandbox.get({ name });
    assert.equal(await shell(sandbox, 'test ! -e /dev/shm/booted; cat note; touch /dev/shm/booted'), name);
  },
  async read() {
    assert.equal(await shell(await Sandbox.get({ name }), 'cat note; touch /dev/shm/booted'), name);
  },
  /** Until a file of that name exists. It fails if any request does. */
  async 'keep-listing'() {
    while (!existsSync(name)) {
      // Not through the SDK, which would try again.
      const response = await fetch(`${process.env.GLOVEBOX_URL}/v2/sandboxes`, {
        headers: { authorization: `Bearer ${process.env.GLOVEBOX_TOKEN}` },
      });
      assert.equal(response.status, 200, await response.text());
      await sleep(100);
    }
  },
};

await (steps[step] ?? assert.fail(`there is no step ${step}`))();
process.exit(0);
