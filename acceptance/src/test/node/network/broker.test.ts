import { Sandbox, type NetworkPolicyRule } from '@vercel/sandbox';

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connections, requests } from './hosts.ts';
import { assertRecorded, eventually, fileHolds, INJECT, MASKED, node, openLab, python, SECRET, sh } from './lab.ts';
import { streams } from './site.ts';

await openLab('--identity-issuer', 'https://oidc.vercel.com/acme');
const brokering = (...rules: NetworkPolicyRule[]) =>
  Sandbox.create({
    networkPolicy: { allow: { 'b.test': rules, 'old.test': rules, 'forged.test': rules, 'a.test': [] } },
  });
const withSecret = () => requests.filter(({ headers }) => JSON.stringify(headers).includes(SECRET));
/** Each pairing of the guest's HTTP with the upstream's. */
const WAYS = ['--http1.1 https://b.test', '--http2 https://b.test', '--http2 https://old.test'];

test('curl, git, Node and Python trust the sandbox with no flags, also under sudo', async () => {
  const sandbox = await brokering(INJECT);
  for (const sudo of ['', 'sudo']) {
    await sh(
      sandbox,
      `
      ${sudo} curl -fsS https://b.test/curl
      ${sudo} git ls-remote https://b.test/repo
      ${sudo} node -e 'fetch("https://b.test/node")'
      ${sudo} python3 -c 'import urllib.request as r; r.urlopen("https://b.test/python")'`,
    );
  }
  assert.equal(withSecret().length, requests.length);
  assert.equal(requests.filter(({ url }) => /curl|refs|node|python/.test(String(url))).length, 8);
});

test('TLS is terminated only for domains with rules, by an authority that no other sandbox has', async () => {
  const issuers =
    'for h in a b; do openssl s_client -connect $h.test:443 < /dev/null 2> /dev/null | grep ^issuer; done';
  const [first, second] = await Promise.all([1, 2].map(async () => sh(await brokering(INJECT), issuers)));
  assert.match(first, /CN=Lab\n.*Sandbox CA/);
  assert.notEqual(first, second);
});

test('a secret goes only to its host, whatever the Host header says', async () => {
  const sandbox = await brokering(INJECT);
  assert.equal(
    await sh(
      sandbox,
      `
    for v in --http1.1 --http2; do get $v -H 'Host: b.test' https://a.test; get $v -H 'Host: a.test' https://b.test; done
    get http://b.test; get -X TRACE https://b.test; get -X delete https://b.test; get https://forged.test; get https://b.test`,
    ),
    '200\n421\n200\n421\n403\n403\n400\n502\n200',
  );
  assert.deepEqual(
    withSecret().map(({ at }) => at),
    ['b.test'],
  );
  await assertRecorded(
    sandbox,
    {
      host: 'forged.test',
      verdict: 'failed',
      detail: 'GET /; set Authorization; its certificate is not trusted for this name',
    },
    { kind: 'request', host: 'b.test', verdict: 'allowed', rule: 'transform rule 1 of b.test' },
  );
});

test('the first rule that matches wins, with every matcher', async () => {
  const answer = (statusCode: number) => ({ response: { statusCode } });
  const sandbox = await brokering(
    { match: { path: { exact: '/exact' }, method: ['PUT', 'POST'] }, ...answer(201) },
    { match: { path: { startsWith: '/exact' } }, ...answer(202) },
    { match: { path: { regex: 'v\\d+$' } }, ...answer(203) },
    { match: { queryString: [{ key: { exact: 'q' }, value: { startsWith: 'a b' } }] }, ...answer(204) },
    {
      match: { headers: [{ key: { exact: 'X-Kind' }, value: { regex: '^B' } }] },
      response: { statusCode: 418, body: 'thé', contentType: 'text/plain', headers: { 'X-By': 'rule' } },
    },
  );
  assert.equal(
    await sh(
      sandbox,
      `{
    get -d x https://b.test/exact; get https://b.test/exact; get https://b.test/api/v12; get 'https://b.test/?q=x&q=a+b%21'
    get -H 'x-kind: A' -H 'x-kind: B' https://b.test; get -H 'x-kind: b' https://b.test/EXACT; } | xargs`,
    ),
    '201 202 203 204 418 200',
  );
  assert.equal(
    await sh(sandbox, `curl -s -H 'x-kind: B' -w ' %header{x-by} %{content_type}' https://b.test`),
    'thé rule text/plain',
  );
  assert.deepEqual(
    requests.map(({ url }) => url),
    ['/EXACT'],
  );
});

test('dot segments and ambiguous framing cannot carry a secret elsewhere', async () => {
  const sandbox = await brokering({ match: { path: { startsWith: '/api/' } }, ...INJECT });
  const paths =
    '/api/../out /api/%2e%2E/out /api/..%2fout /api/..%5cout /api/..\\;/out /api/%252e%252e/out //api/x /out/../api/x /api/a%2fb';
  for (const way of WAYS) {
    assert.equal(
      await sh(sandbox, `for p in ${paths}; do get --path-as-is ${way}$p; done | xargs`),
      '200 200 400 400 400 400 400 200 200',
    );
  }
  const printed = await python(
    sandbox,
    String.raw`
import ssl
for rest in ['Content-Length: 5\r\nTransfer-Encoding: chunked', 'Content-Length: 5\r\nContent-Length: 0', 'Transfer-Encoding: gzip, chunked',
        'Transfer-Encoding : chunked', 'Content-Length: +5', 'Content-Length: 5\r\nConnection: close, Authorization\r\nX-Original-URL: /out']:
    s = ssl.create_default_context().wrap_socket(socket.create_connection(('b.test', 443)), server_hostname='b.test')
    s.sendall(f'POST /api/x HTTP/1.1\r\nHost: b.test\r\n{rest}\r\n\r\n0\r\n\r\n'.encode())
    print(s.recv(12).decode()[9:], end=' ')`,
  );
  assert.equal(printed, '400 400 400 400 400 200');
  assert.deepEqual(new Set(withSecret().map(({ url }) => url)), new Set(['/api/x', '/api/a%2fb']));
  assert.equal(withSecret().length, 7);
  assert.ok(requests.every(({ headers }) => !headers?.['x-original-url']));
});

test('an echoed secret is masked in headers and bodies, split or compressed', async () => {
  const sandbox = await brokering(INJECT);
  for (const way of WAYS) {
    const printed = await sh(
      sandbox,
      `
      curl -sS -w '%header{x-echo}\n' ${way}/echo; curl -sS ${way}/echo-slowly; curl -sS --compressed ${way}/echo-gzip | uniq -c; get ${way}/echo-brotli`,
    );
    assert.equal(printed, `you sent ${MASKED}\n`.repeat(3) + `  20000 you sent ${MASKED}\n502`);
  }
});

test('each event arrives before the next is sent', async () => {
  const sandbox = await brokering(INJECT);
  await sh(sandbox, WAYS.map((way, i) => `curl -sN ${way}/events > events${i} &`).join('\n'));
  for (const event of ['open', 'one', 'two']) {
    await Promise.all(WAYS.map((_, i) => fileHolds(sandbox, `events${i}`, new RegExp(`${event}\n\n$`))));
    streams.senders.forEach((send) => send(event === 'open' ? 'one' : 'two'));
  }
  await sh(sandbox, 'pkill curl');
  await eventually(() => assert.equal(streams.senders.size, 0));
});

test('a 64 MiB gzip upload arrives unchanged, with the header', async () => {
  const sandbox = await brokering(INJECT);
  const digest = await sh(sandbox, 'head -c 64M /dev/urandom | gzip -1 > body; sha256sum body | cut -c -64');
  for (const way of WAYS) {
    assert.equal(
      await sh(
        sandbox,
        `for from in body -; do curl -sS -H 'Content-Encoding: gzip' -T $from ${way}/digest < body; done`,
      ),
      digest + digest,
    );
  }
  assert.equal(withSecret().length, 6);
});

test('a guest that does not read holds the upstream back, and then gets everything', async () => {
  const sandbox = await brokering(INJECT);
  for (const way of [...WAYS, 'https://a.test']) {
    streams.bytesSent = 0;
    await sh(
      sandbox,
      `rm -f go count; curl -sS '${way.replace(' ', "' '")}/zeros?mebibytes=80' | (until [ -e go ]; do sleep 0.1; done; wc -c > count) &`,
    );
    await eventually(() => assert.ok(streams.bytesSent > 0));
    await sleep(1500);
    assert.ok(streams.bytesSent < 40 << 20, `${way} was sent ${streams.bytesSent} bytes`);
    await sh(sandbox, 'touch go');
    await fileHolds(sandbox, 'count', new RegExp(`^${80 << 20}\n`));
  }
});

test('a response that is cut short does not pass for whole', async () => {
  const sandbox = await brokering(INJECT);
  for (const way of WAYS) assert.match(await sh(sandbox, `get ${way}/cut`), /^curl (18|56|92)$/);
});

test('gRPC streams both ways with its trailers, and many streams share one connection', async () => {
  const printed = await node(
    await brokering(INJECT),
    `
    import http2 from 'node:http2';
    import { once } from 'node:events';
    const session = http2.connect('https://b.test');
    const results = await Promise.all(Array.from({ length: 50 }, async () => {
      const call = session.request({ ':method': 'POST', ':path': '/grpc.Chat/Talk', 'content-type': 'application/grpc', te: 'trailers' });
      let heard = '';
      for (const word of ['one', 'two']) {
        call.write(word);
        heard += await once(call, 'data');
      }
      const [trailers] = await once(call.end(), 'trailers');
      return [heard, trailers['grpc-status'], trailers['grpc-message']].join();
    }));
    console.log([...new Set(results)].join('|'));
    session.close();`,
  );
  assert.equal(printed, `onetwo,0,you sent ${MASKED}`);
  assert.deepEqual([connections.length, withSecret().length, requests[0].headers?.te], [1, 50, 'trailers']);
});

test('a WebSocket gets the header, is masked, and is cut when its rule goes', async () => {
  const sandbox = await brokering(INJECT);
  await sandbox.writeFiles([
    {
      path: 'client.mjs',
      content: `
    const socket = new WebSocket('wss://b.test/socket');
    socket.onopen = () => socket.send('ping');
    socket.onmessage = ({ data }) => console.log(data);
    socket.onclose = () => console.log('closed');`,
    },
  ]);
  await sh(sandbox, 'node client.mjs > heard &');
  await fileHolds(sandbox, 'heard', /^hello Bearer \*+\nping\n$/);
  await sandbox.updateNetworkPolicy({ allow: ['b.test'] });
  await fileHolds(sandbox, 'heard', /closed/);
  assert.equal(withSecret().length, 1);
});

test('a connection that is kept alive follows the policy of each moment', async () => {
  const sandbox = await brokering(INJECT);
  await sandbox.writeFiles([
    {
      path: 'client.py',
      content: `
import http.client, os, time
connection = http.client.HTTPSConnection('b.test')
for step in 'first', 'second':
    while not os.path.exists(step): time.sleep(0.05)
    connection.request('GET', '/' + step)
    print(connection.getresponse().read(), flush=True)`,
    },
  ]);
  await sh(sandbox, 'touch first; python3 client.py > heard &');
  await fileHolds(sandbox, 'heard', /first/);
  await sandbox.updateNetworkPolicy({
    allow: { 'b.test': [{ transform: [{ headers: { Authorization: 'rotated' } }] }] },
  });
  await sh(sandbox, 'touch second');
  await fileHolds(sandbox, 'heard', /second/);
  assert.deepEqual(
    [connections.length, ...requests.map(({ headers }) => headers?.authorization)],
    [1, `Bearer ${SECRET}`, 'rotated'],
  );
});

test("a forwarded request passes the SDK's own verifier, even for a domain that does not exist", async () => {
  const sandbox = await Sandbox.create({
    networkPolicy: { allow: { 'nowhere.example': [{ forwardURL: 'https://proxy.test/hook/' }] } },
  });
  assert.equal(
    await sh(sandbox, "curl -sS -d body -H 'Vercel-Forwarded-Host: b.test' 'https://nowhere.example/path?q=1'"),
    'POST /hook/path?q=1',
  );
  const [{ at, url, version, headers }] = requests;
  assert.deepEqual([at, version], ['proxy.test', '1.1']);
  for (const sdk of ['vercel-sandbox-2', 'vercel-sandbox-3', '@vercel/sandbox']) {
    const { defineSandboxProxy }: typeof import('@vercel/sandbox/proxy') = await import(`${sdk}/proxy`);
    const proxy = defineSandboxProxy((request, meta) => Response.json({ url: request.url, ...meta }), {
      allow: () => true,
    });
    const verified = await proxy(
      new Request(`https://proxy.test${url}`, { headers: headers as Record<string, string> }),
    );
    assert.deepEqual(await verified.json(), {
      url: 'https://nowhere.example/path?q=1',
      host: 'proxy.test',
      teamId: 'acme',
      projectId: 'web',
      sandboxId: sandbox.currentSession().sessionId,
      sandboxName: sandbox.name,
    });
  }
});
