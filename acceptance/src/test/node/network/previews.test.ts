import { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { api, assertRecorded, eventually, host, openLab, sh } from './lab.ts';

await openLab();
const curl = async (...args: string[]) => (await host('curl', ['-sS', ...args])).out;

async function serving(bind = '127.0.0.1'): Promise<Sandbox> {
  const sandbox = await Sandbox.create({ ports: [3000], networkPolicy: 'deny-all' });
  await sandbox.writeFiles([
    ...['site.ts', 'websocket.ts'].map((path) => ({ path, content: readFileSync(new URL(path, import.meta.url)) })),
    {
      path: 'server.mjs',
      content: `
      import { createServer } from 'node:http';
      import { respond } from './site.ts';
      import { echoWebSocket } from './websocket.ts';
      createServer((request, response) => request.url.startsWith('/head')
          ? response.setHeader('set-cookie', ['a=1', 'b=2']).end(JSON.stringify({ url: request.url, ...request.headers }))
          : respond(request, response))
        .on('upgrade', (request, socket) => echoWebSocket(request, socket, request.headers.host))
        .listen(3000, '${bind}');`,
    },
  ]);
  await sh(sandbox, 'node server.mjs &> log &');
  await eventually(async () => assert.equal((await fetch(sandbox.domain(3000))).status, 200));
  return sandbox;
}

test("a port is served at its route's URL and at domain(port), and never as the API", async () => {
  const sandbox = await serving('::1');
  const [{ url }] = sandbox.routes;
  assert.match(url, /^http:\/\/sb-[0-9a-f]{32}\.localhost:7420$/);
  assert.equal(
    await curl('--path-as-is', '--globoff', `${url}/v2/sandboxes`, `${url}/healthz`, `${url}/a%2Fb//[c]?x=%20`),
    'GET /v2/sandboxes\nGET /healthz\nGET /a%2Fb//[c]?x=%20\n',
  );
  assert.deepEqual((await fetch(`${sandbox.domain(3000)}/head`)).headers.getSetCookie(), ['a=1', 'b=2']);
  assert.equal((await fetch(sandbox.domain(3000), { method: 'HEAD' })).status, 200);
  assert.match(await curl(`http://sb-${'0'.repeat(32)}.localhost:7420/healthz`), /no running sandbox/);
  await assertRecorded(sandbox, { kind: 'preview', port: 3000, verdict: 'allowed', detail: 'GET /healthz' });
});

test("a WebSocket's frames flow both ways, with the same Host as a plain request", async () => {
  const url = (await serving()).domain(3000);
  const socket = new WebSocket(url.replace('https', 'wss'));
  const [greeting] = await once(socket, 'message');
  socket.send('ping');
  const [echo] = await once(socket, 'message');
  socket.close();
  assert.deepEqual([greeting.data, echo.data], [(await (await fetch(`${url}/head`)).json()).host, 'ping']);
});

test('bodies stream in both directions, and one that is cut short fails', async () => {
  const url = (await serving()).domain(3000);
  const body = randomBytes(20_000_000);
  for (const given of [body, new Blob([body]).stream()]) {
    const reply = await fetch(`${url}/digest`, { method: 'POST', body: given, duplex: 'half' } as RequestInit);
    assert.equal(await reply.text(), createHash('sha256').update(body).digest('hex'));
  }
  assert.equal((await (await fetch(`${url}/zeros?mebibytes=300`)).arrayBuffer()).byteLength, 300 << 20);
  await assert.rejects(async () => (await fetch(`${url}/cut`)).text());
});

test('ports change live, and keep their names across a resume', async () => {
  const sandbox = await serving();
  const url = sandbox.domain(3000);
  await sandbox.update({ ports: [4000, 3000] });
  assert.equal(sandbox.domain(3000), url);
  assert.match(await (await fetch(sandbox.domain(4000))).text(), /nothing in the sandbox listens on port 4000/);

  const events = (await fetch(`${url}/events`)).body?.getReader();
  assert.equal(Buffer.from((await events?.read())?.value ?? []).toString(), 'data: open\n\n');
  await sandbox.update({ ports: [4000] });
  await assert.rejects(async () => events?.read());
  assert.equal((await fetch(url)).status, 404);

  const kept = sandbox.domain(4000);
  await sandbox.stop();
  assert.equal((await fetch(kept)).status, 404);
  await sh(sandbox, 'python3 -m http.server 4000 &> log &');
  await eventually(async () => assert.equal((await fetch(kept)).status, 200));
});

test('a private preview needs its token, which the guest never gets', async () => {
  const sandbox = await serving();
  const [{ url, token }] = (await api('PATCH', `/v2/sandboxes/${sandbox.name}`, { privatePorts: true })).json().routes;
  assert.match(await curl(url, '-H', 'X-Glovebox-Token: wrong'), /this preview is private/);
  for (const proof of [
    ['-H', `X-Glovebox-Token: ${token}`, '-b', 'mine=1', `${url}/head?x=1`],
    ['-b', `glovebox_token=${token}; mine=1`, `${url}/head?x=1`],
    ['-b', 'mine=1', `${url}/head?glovebox_token=${token}&x=1`],
  ]) {
    const seen = await curl(...proof);
    assert.deepEqual(
      [JSON.parse(seen).url, JSON.parse(seen).cookie, seen.includes(token)],
      ['/head?x=1', 'mine=1', false],
    );
  }
  const inBrowser = await curl('-i', '-H', 'Sec-Fetch-Mode: navigate', `${url}/page?glovebox_token=${token}`);
  assert.match(
    inBrowser,
    new RegExp(`303.*Set-Cookie: glovebox_token=${token}; Path=/; HttpOnly.*Location: /page\r`, 's'),
  );
  await assertRecorded(sandbox, { kind: 'preview', verdict: 'denied' });
});
