import { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ADDRESS, connections, lookups, requests } from './hosts.ts';
import { api, assertRecorded, audit, fileHolds, INJECT, node, openLab, python, sh } from './lab.ts';
import { streams } from './site.ts';

await openLab();
const ONLY_OK = { networkPolicy: { allow: ['ok.test'] } };
const [OK, NO] = [ADDRESS['ok.test'], ADDRESS['no.test']];
const reached = () => [...new Set(connections.map(({ at }) => at))];

test('a name that is not allowed fails, and the upstream resolver never hears of it', async () => {
  const sandbox = await Sandbox.create(ONLY_OK);
  assert.equal(await sh(sandbox, 'get https://x.no.test; get https://ok.test'), 'curl 6\n200');
  assert.deepEqual(new Set(lookups), new Set(['ok.test']));
});

test('other records are passed on for allowed names, over TCP if they are long, and there is no IPv6', async () => {
  const sandbox = await Sandbox.create(ONLY_OK);
  const printed = await node(
    sandbox,
    `
    import dns from 'node:dns/promises';
    const show = (asking) => asking.then((records) => records.flat().join('').length, (error) => error.code);
    console.log(await show(dns.resolveTxt('ok.test')), await show(dns.resolveTxt('no.test')), await show(dns.resolve6('ok.test')));`,
  );
  assert.equal(printed, '600 ENOTFOUND ENODATA');
  assert.equal(await sh(sandbox, 'ip -6 address show dev eth0 scope global'), '');
});

test('a leading wildcard covers every depth, and neither the apex nor a look-alike', async () => {
  const sandbox = await Sandbox.create({ networkPolicy: { allow: ['*.ok.test'] } });
  const denied = 'ok.test notok.test ok.test.no.test';
  assert.equal(
    await sh(sandbox, 'for h in A.OK.test. a.b.ok.test; do get https://$h; get http://$h; done'),
    '200\n200\n200\n200',
  );
  assert.equal(
    await sh(sandbox, `for h in ${denied}; do get https://$h; get --resolve $h:443:${OK} https://$h; done | xargs`),
    'curl 6 curl 35 curl 6 curl 35 curl 6 curl 35',
  );
  assert.equal(requests.length, 4);
});

test('the gateway dials the name that it checked, not the address that the guest chose', async () => {
  const sandbox = await Sandbox.create(ONLY_OK);
  assert.equal(
    await sh(sandbox, `get --resolve ok.test:443:${NO} https://ok.test; get -H 'Host: ok.test' http://${NO}`),
    '200\n200',
  );
  assert.deepEqual(reached(), ['ok.test']);
});

test('a denied name over HTTP, TLS and raw TCP fails, and leaves a record of host and rule', async () => {
  const sandbox = await Sandbox.create({ networkPolicy: { allow: ['ok.test', 'no.test'] } });
  await sh(sandbox, 'getent hosts no.test');
  await sandbox.updateNetworkPolicy(ONLY_OK.networkPolicy);
  assert.equal(
    await sh(sandbox, `get --resolve no.test:80:${NO} http://no.test; get --resolve no.test:443:${NO} https://no.test`),
    '403\ncurl 35',
  );
  assert.equal(
    await python(sandbox, `print(tcp('no.test', 7), tcp('${NO}', 7), tcp('${NO}', 25, b''), udp('${OK}', 443))`),
    'gaierror ConnectionResetError ConnectionResetError ConnectionRefusedError',
  );
  assert.deepEqual(connections, []);
  await assertRecorded(
    sandbox,
    ...['A', 'http', 'tls'].map((protocol) => ({
      protocol,
      host: 'no.test',
      verdict: 'denied',
      rule: 'no allowed domain',
    })),
    { protocol: 'tcp', host: 'no.test', verdict: 'denied', rule: 'no allowed subnet' },
  );
});

test('every request of a plain HTTP connection is checked, and cannot become a tunnel', async () => {
  const sandbox = await Sandbox.create(ONLY_OK);
  const printed = await python(
    sandbox,
    String.raw`
import re
s = socket.create_connection(('ok.test', 80))
heads = ['GET /1 HTTP/1.1\r\nHost: ok.test', 'GET /2 HTTP/1.1\r\nHost: no.test', 'GET http://no.test/3 HTTP/1.1\r\nHost: ok.test',
    'CONNECT no.test:443 HTTP/1.1\r\nHost: ok.test', 'GET /5 HTTP/1.1\r\nHost: ok.test\r\nHost: no.test',
    'GET /6 HTTP/1.1\r\nHost: ok.test\r\nConnection: Upgrade\r\nUpgrade: h2c', 'HEAD /7 HTTP/1.1\r\nHost: ok.test', 'GET /8 HTTP/1.0\r\nHost: ok.test']
s.sendall(''.join(head + '\r\n\r\n' for head in heads).encode())
print(*re.findall(r'HTTP/1.1 (\d+)', s.makefile().read()))`,
  );
  assert.equal(printed, '200 403 400 400 400 200 200 200');
  assert.deepEqual(
    requests.map(({ url }) => url),
    ['/1', '/6', '/7', '/8'],
  );
});

test("PostgreSQL's TLS upgrade is matched by name, and no rule applies to it", async () => {
  const sandbox = await Sandbox.create({ networkPolicy: { allow: { 'ok.test': [INJECT] } } });
  const connect = (name: string) =>
    `openssl s_client -quiet -starttls postgres -connect ${OK}:5432 -servername ${name} 2>&1 | grep -E 'database|CN ?= ?Lab' || echo refused`;
  assert.match(await sh(sandbox, connect('ok.test')), /Lab\na database$/);
  assert.equal(await sh(sandbox, connect('no.test')), 'refused');
  await assertRecorded(
    sandbox,
    { protocol: 'postgres', host: 'ok.test', verdict: 'allowed' },
    { protocol: 'postgres', host: 'no.test', verdict: 'denied' },
  );
});

test('an allowed subnet carries any protocol, and a denied one beats everything', async () => {
  const sandbox = await Sandbox.create({
    networkPolicy: { subnets: { allow: ['203.0.113.0/30'], deny: [NO, '::/0'] } },
  });
  assert.equal(
    await python(sandbox, `print(tcp('ok.test', 7), udp('ok.test', 443), tcp('${NO}', 7), tcp('b.test', 7))`),
    'ping ping ConnectionRefusedError ConnectionRefusedError',
  );
  await sandbox.updateNetworkPolicy({ allow: ['*'], subnets: { deny: [NO] } });
  assert.equal(await sh(sandbox, `get https://no.test; get https://${NO}`), 'curl 6\ncurl 7');
  await sandbox.updateNetworkPolicy({ allow: ['no.test'], subnets: { deny: [NO] } });
  assert.equal(await sh(sandbox, `get --resolve no.test:443:${OK} https://no.test`), 'curl 35');
  assert.deepEqual(reached(), ['ok.test']);
});

test('a half-closed connection still gets all of its answer', async () => {
  const sandbox = await Sandbox.create();
  const printed = await python(
    sandbox,
    `
import threading
s = socket.create_connection(('ok.test', 7))
threading.Thread(target=lambda: (s.sendall(b'x' * 30_000_000), s.shutdown(socket.SHUT_WR))).start()
print(len(s.makefile('rb').read()))`,
  );
  assert.equal(printed, '30000000');
});

test('under a lone wildcard nameless traffic passes, but QUIC is no way round a rule', async () => {
  const sandbox = await Sandbox.create({ networkPolicy: { allow: { 'b.test': [INJECT], '*': [] } } });
  assert.equal(
    await python(sandbox, `print(tcp('${OK}', 7), tcp('ok.test', 25, b''), udp('${OK}', 7), udp('${OK}', 443))`),
    'ping 220 the server speaks first ping ConnectionRefusedError',
  );
});

test('the resolver gives no record of a private host, or of its services', async () => {
  const printed = await node(
    await Sandbox.create(),
    `
    import dns from 'node:dns/promises';
    for (const name of ['private.test', '_ldap._tcp.private.test', '_dmarc.ok.test'])
      console.log(await dns.resolveTxt(name).then((records) => records.length, (error) => error.code));`,
  );
  assert.equal(printed, 'ENOTFOUND\nENOTFOUND\n1');
});

test('no policy opens the host or a private range, even through a public name', async () => {
  const sandbox = await Sandbox.create();
  const names = ['host.test', 'private.test', 'link.test', 'loopback.test'] as const;
  for (const policy of [
    'allow-all' as const,
    { allow: [...names], subnets: { allow: ['0.0.0.0/0'] } },
    { allow: [...names] },
  ]) {
    await sandbox.updateNetworkPolicy(policy);
    for (const name of names) {
      assert.match(
        await sh(sandbox, `get http://${name}; get http://${ADDRESS[name]}; get -H 'Host: ${name}' http://198.19.0.1`),
        /^curl 6\ncurl 7\n403$/,
      );
    }
    assert.equal(
      await python(sandbox, `print(udp('${ADDRESS['private.test']}', 7), tcp('198.18.0.1', 7420))`),
      'ConnectionRefusedError ConnectionRefusedError',
    );
  }
  await sandbox.updateNetworkPolicy({
    allow: {
      'a.test': names.map((name) => ({
        match: { path: { exact: `/${name}` } },
        forwardURL: `http://${ADDRESS[name]}`,
      })),
    },
  });
  assert.equal(
    await sh(sandbox, `for h in ${names.join(' ')}; do get https://a.test/$h; done | xargs`),
    '403 403 403 403',
  );
  assert.deepEqual(connections, []);
  await assertRecorded(
    sandbox,
    { host: 'private.test', rule: 'private range 10.0.0.0/8' },
    { host: 'host.test', rule: 'private address of the host' },
  );
});

test('a policy that was updated holds from the first packet after a stop and a resume', async () => {
  const sandbox = await Sandbox.create();
  await sandbox.updateNetworkPolicy(ONLY_OK.networkPolicy);
  await sandbox.stop();
  assert.equal(await sh(sandbox, `get http://${NO}; get https://no.test; get https://ok.test`), '403\ncurl 6\n200');
  assert.deepEqual(reached(), ['ok.test']);
  assert.equal(await sh(sandbox, "grep -c 'begin glovebox' /etc/ssl/certs/ca-certificates.crt"), '1');
});

test('an update cuts plain HTTP and UDP too', async () => {
  const sandbox = await Sandbox.create({ networkPolicy: { allow: ['a.test', 'b.test'], subnets: { allow: [OK] } } });
  await sh(sandbox, `for h in a b; do (curl -sN http://$h.test/events || echo "curl $?") > $h 2>&1 & done`);
  await Promise.all(['a', 'b'].map((file) => fileHolds(sandbox, file, /open/)));
  const fromOnePort = `s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(20); s.bind(('', 4000)); s.connect(('${OK}', 7)); s.send(b'ping')\ntry: print(s.recv(9))\nexcept ConnectionRefusedError: print('refused')`;
  assert.equal(await python(sandbox, fromOnePort), "b'ping'");
  await sandbox.update({ networkPolicy: { allow: ['b.test'] } });
  streams.senders.forEach((send) => send('after'));
  await fileHolds(sandbox, 'b', /after/);
  await fileHolds(sandbox, 'a', /^data: open\s+curl 56\n$/);
  assert.equal(await python(sandbox, fromOnePort), 'refused');
});

test("the flat form is taken, and what is read back has no header's value", async () => {
  const policy = { mode: 'custom', allowedDomains: ['OK.test'], allowedCIDRs: [`${NO}/32`], deniedCIDRs: ['::/0'] };
  const created = await api('POST', '/v3/sandboxes', {
    name: 'flat',
    networkPolicy: { ...policy, injectionRules: [{ domain: 'ok.test', ...INJECT.transform[0] }] },
  });
  assert.deepEqual(created.json().sandbox.networkPolicy, {
    ...policy,
    injectionRules: [{ domain: 'ok.test', headerNames: ['Authorization'] }],
  });
  assert.match(await sh(await Sandbox.get({ name: 'flat' }), 'curl -sS https://ok.test/echo'), /Bearer \*+$/);
});

test('a guest at its limits of connections and look-ups starves no other', async () => {
  const [greedy, other] = await Promise.all([Sandbox.create(), Sandbox.create()]);
  const printed = await python(
    greedy,
    String.raw`
import os, time
held = []
try:
    while len(held) < 2000: held.append(socket.create_connection(('${OK}', 7)))
except ConnectionRefusedError: print(len(held), flush=True)
s = socket.socket(type=socket.SOCK_DGRAM)
for i in range(10000): s.sendto(b'\0\1\1\0\0\1\0\0\0\0\0\0\2ok\4test\0\0\x1c\0\1', ('198.18.0.1', 53))
if os.fork() == 0: time.sleep(100)`,
  );
  assert.equal(printed, '512');
  assert.equal(await sh(other, 'get https://ok.test'), '200');
  const limits = new Set((await audit(greedy)).filter(({ verdict }) => verdict === 'denied').map(({ rule }) => rule));
  assert.deepEqual(limits, new Set(['limit of 1024 sockets and requests at once', 'limit of 200 look-ups a second']));
  await sh(greedy, 'pkill python3; until [ "$(get https://ok.test)" = 200 ]; do sleep 0.2; done');
});
