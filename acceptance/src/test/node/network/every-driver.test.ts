// What the network must do on each driver.
import { type NetworkPolicy, Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ADDRESS, connections, lookups, requests, RESOLVER } from './hosts.ts';
import {
  api,
  assertRecorded,
  eventually,
  fileHolds,
  INJECT,
  MASKED,
  openLab,
  python,
  SECRET,
  sh,
  startServer,
  stopServer,
} from './lab.ts';
import { streams } from './site.ts';

await openLab();

test('allow-all carries any TCP and UDP, and a closed port is closed', async () => {
  const sandbox = await Sandbox.create();
  assert.equal(await sh(sandbox, 'get https://ok.test; get http://ok.test; get http://ok.test:81'), '200\n200\ncurl 7');
  assert.equal(
    await python(
      sandbox,
      `print(tcp('ok.test', 7), udp('ok.test', 7), len(udp('ok.test', 7, b'x' * 9000)), tcp('ok.test', 25, b''))`,
    ),
    'ping ping 9000 220 the server speaks first',
  );
});

test('deny-all refuses look-ups, connections and datagrams', async () => {
  const sandbox = await Sandbox.create({ networkPolicy: 'deny-all' });
  const address = ADDRESS['ok.test'];
  assert.equal(
    await python(sandbox, `print(tcp('ok.test', 7), tcp('${address}', 7), udp('${address}', 7))`),
    'gaierror ConnectionRefusedError ConnectionRefusedError',
  );
  assert.deepEqual([lookups, connections], [[], []]);
  await assertRecorded(
    sandbox,
    { kind: 'lookup', host: 'ok.test', verdict: 'denied', rule: 'deny-all' },
    { protocol: 'tcp', address, port: 7, verdict: 'denied', rule: 'deny-all' },
    { protocol: 'udp', address, port: 7, verdict: 'denied', rule: 'deny-all' },
  );
});

for (const [title, networkPolicy] of [
  [
    'revoking a domain resets its stream before the update returns, and the other carries on',
    { allow: ['a.test', 'b.test'] },
  ],
  ['so does tightening allow-all', 'allow-all'],
] satisfies [string, NetworkPolicy][]) {
  test(title, async () => {
    const sandbox = await Sandbox.create({ networkPolicy });
    await sh(sandbox, `for h in a b; do (curl -sN https://$h.test/events || echo "curl $?") > $h 2>&1 & done`);
    await Promise.all(['a', 'b'].map((file) => fileHolds(sandbox, file, /open/)));
    await sandbox.updateNetworkPolicy({ allow: ['b.test'] });
    streams.senders.forEach((send) => send('after'));
    await fileHolds(sandbox, 'b', /after/);
    await fileHolds(sandbox, 'a', /^data: open\s+curl 56\n$/);
    await assertRecorded(sandbox, { host: 'a.test', verdict: 'denied', detail: 'cut by a change of policy' });
  });
}

test('a brokered key reaches its host and never the guest', async () => {
  const sandbox = await Sandbox.create({ networkPolicy: { allow: { 'b.test': [INJECT] } } });
  assert.equal(
    await sh(sandbox, 'curl -sS -H "Authorization: mine" https://b.test/echo; get https://a.test'),
    `you sent ${MASKED}\ncurl 6`,
  );
  assert.deepEqual(
    requests.map(({ at, headers }) => [at, headers?.authorization]),
    [['b.test', `Bearer ${SECRET}`]],
  );
});

test('a preview reaches a server that binds only loopback', async () => {
  const sandbox = await Sandbox.create({ ports: [8000] });
  await sh(sandbox, 'echo shown > page; python3 -m http.server --bind 127.0.0.1 &> /dev/null &');
  await eventually(async () => assert.equal(await (await fetch(`${sandbox.domain(8000)}/page`)).text(), 'shown\n'));
});

test('guest root gains nothing by changing its resolver, routes or addresses', async () => {
  const sandbox = await Sandbox.create({ networkPolicy: { allow: ['ok.test'] } });
  const address = ADDRESS['no.test'];
  const printed = await sh(
    sandbox,
    `
    echo 'nameserver ${RESOLVER}' | sudo tee /etc/resolv.conf > /dev/null
    get http://no.test
    sudo ip route add ${address}/32 dev eth0 || true
    get -m 5 http://${address}
    sudo ip address add ${ADDRESS['a.test']}/24 dev eth0 || true
    get -m 5 --interface ${ADDRESS['a.test']} http://${address}`,
  );
  assert.doesNotMatch(printed, /200/);
  assert.deepEqual([lookups, connections], [[], []]);
});

// It notes the time and some of the kernel's randomness, so a clone's next note shows what it first saw.
const COUNTER = `
import os, socket, threading, time
notes = []
def note():
    while True:
        notes.append(f'{time.time() * 1000:.0f} {os.urandom(8).hex()}')
        time.sleep(0.2)
threading.Thread(target=note).start()
count = 0
with socket.create_server(('127.0.0.1', 8000)) as server:
    while True:
        with server.accept()[0] as caller:
            count += len(caller.recv(9999).split(b' ')[1]) - 1
            caller.sendall(f'HTTP/1.0 200 OK\\r\\n\\r\\n{count},{",".join(notes)}'.encode())
`;

async function count(sandbox: Sandbox, by: number): Promise<[number, ...string[]]> {
  const [total, ...notes] = (await sh(sandbox, `curl -s localhost:8000/${'x'.repeat(by)}`)).split(',');
  return [Number(total), ...notes];
}

test('eight live clones count on from one value, each with its own clock, randomness, policy and connections', async () => {
  const source = await Sandbox.create({ networkPolicy: { allow: { 'b.test': [INJECT], 'a.test': [] } } });
  await source.writeFiles([{ path: 'counter.py', content: Buffer.from(COUNTER) }]);
  await sh(source, `python3 counter.py &> log & (curl -sN https://a.test/events || echo "curl $?") > stream 2>&1 &`);
  await fileHolds(source, 'stream', /open/);
  await eventually(() => count(source, 0));
  assert.equal((await count(source, 5))[0], 5);

  const reply = await api('POST', `/v2/sandboxes/${source.name}/fork`, { live: true, count: 8, name: 'clone' });
  assert.equal(reply.status, 200, reply.text);
  const clones = await Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map((n) => Sandbox.get({ name: `clone-${n}` })));
  await Promise.all(clones.map((clone) => fileHolds(clone, 'stream', /curl \d+/)));
  if (process.env.GLOVEBOX_ISOLATION === 'gvisor') {
    await eventually(() => assert.ok(connections.every(({ closed }) => closed)));
  } else {
    streams.senders.forEach((send) => send('after'));
    await fileHolds(source, 'stream', /after/);
  }
  const counted = await Promise.all(clones.map((clone, index) => count(clone, index + 1)));
  assert.deepEqual(
    counted.map(([total]) => total),
    [6, 7, 8, 9, 10, 11, 12, 13],
  );
  const [total, ...ofSource] = await count(source, 0);
  assert.equal(total, 5);

  const drawn = new Set<string>();
  for (const [index, clone] of clones.entries()) {
    const [time, bytes] = String(counted[index]?.slice(1).find((note) => !ofSource.includes(String(note)))).split(' ');
    assert.ok(Number(time) > clone.createdAt.getTime() - 1000 && Number(time) < Date.now() + 1000, time);
    drawn.add(String(bytes));
  }
  assert.equal(drawn.size, 8);

  await clones[0]?.updateNetworkPolicy('deny-all');
  assert.deepEqual(
    await Promise.all([...clones, source].map((one) => sh(one, 'curl -s https://b.test/echo || true'))),
    ['', ...Array<string>(8).fill(`you sent ${MASKED}`)],
  );
  assert.deepEqual(
    requests.filter(({ at }) => at === 'b.test').map(({ headers }) => headers?.authorization),
    Array<string>(8).fill(`Bearer ${SECRET}`),
  );
});

test('with the server killed nothing gets out, and the next one brokers as before', async () => {
  const sandbox = await Sandbox.create({ networkPolicy: { allow: { 'b.test': [INJECT], '*': [] } } });
  const address = ADDRESS['a.test'];
  await sh(
    sandbox,
    `curl -sN https://a.test/events > stream & (while sleep 0.2; do get http://${address}/probe; done > probes) &> /dev/null &`,
  );
  await fileHolds(sandbox, 'stream', /open/);
  await fileHolds(sandbox, 'probes', /200/);
  await stopServer('SIGKILL');
  await eventually(() => assert.ok(connections.every(({ closed }) => closed)));
  const seen = connections.length;
  await new Promise((done) => setTimeout(done, 3000));
  assert.equal(connections.length, seen);

  await startServer();
  await fileHolds(sandbox, 'probes', /curl 7\n200/);
  assert.equal(await sh(sandbox, 'curl -sS https://b.test/echo'), `you sent ${MASKED}`);
});
