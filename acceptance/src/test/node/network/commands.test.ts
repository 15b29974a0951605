// The commands and settings, as an operator and a user meet them.
import { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ADDRESS, authority, directory, requests, RESOLVER, startProxy } from './hosts.ts';
import {
  api,
  audit,
  data,
  eventually,
  fileHolds,
  GLOVEBOX,
  glovebox,
  host,
  INJECT,
  MASKED,
  openLab,
  python,
  SECRET,
  SERVER_URL,
  sh,
  startServer,
  stopServer,
} from './lab.ts';

await openLab('--allow-private', `${ADDRESS['loopback.test']}/32`);
const project = (...args: string[]) =>
  glovebox('project', 'set', '--data-dir', data, '--team', 'acme', '--project', 'web', ...args);

test('the example installs, tightens and calls with a key that is nowhere to be found', async () => {
  mkdirSync(join(directory, 'package'));
  writeFileSync(join(directory, 'package/package.json'), '{"name": "ms", "version": "1.0.0"}');
  writeFileSync(join(directory, 'package/index.js'), 'module.exports = (millis) => `${millis}ms`;');
  await host('tar', ['-czf', join(directory, 'ms.tgz'), '-C', directory, 'package']);
  const { code, out, err } = await host('node', ['examples/brokered-key.ts', 'https://b.test/echo'], {
    API_KEY: SECRET,
    NPM_REGISTRY: 'https://registry.test',
  });
  assert.equal(code, 0, err);
  assert.ok(
    out.includes(`you sent ${MASKED}`) && out.includes('the registry is now out of reach') && !out.includes(SECRET),
    out,
  );
  assert.equal(requests.at(-1)?.headers?.authorization, `Bearer ${SECRET}`);

  const sandbox = await Sandbox.get({ name: /glovebox audit (\S+)/.exec(out)?.[1] ?? '' });
  await sh(sandbox, 'curl -sS https://b.test/echo > echoed');
  // The guest lists all that looks like a key, since searching for this one would take it there.
  const inGuest = await sh(
    sandbox,
    String.raw`env; sudo grep -rahoE 'sk-[0-9a-f]{40}|you sent.*' /vercel /etc /tmp /root /var /run /usr/local /proc/[0-9]*/environ || true`,
  );
  assert.ok(inGuest.includes(MASKED) && !inGuest.includes(SECRET));
  for (const path of ['', '/sessions', `/${sandbox.name}`, `/${sandbox.name}/audit`])
    assert.equal((await api('GET', `/v2/sandboxes${path}`)).status, 200);
  const search = (text: string) => host('grep', ['-rlaF', text, join(data, 'server'), join(data, 'machine/guests')]);
  assert.deepEqual([(await search(SECRET)).out, (await search(btoa(SECRET))).out], ['', '']);
  assert.notEqual((await search(sandbox.name)).out, '');
});

test('run has no network unless told, and names what it blocked', async () => {
  const script = `curl -s https://no.test; curl -fs ${ADDRESS['no.test']}:7; curl -s https://private.test; curl -s https://a.test/a https://b.test/echo`;
  const closed = await host(GLOVEBOX, ['run', '--', 'sh', '-c', script]);
  assert.equal(closed.out, '');
  assert.match(
    closed.err,
    /blocked no.test; --allow no.test would allow it\n.*blocked TCP to 203.0.113.2:7; --allow 203.0.113.2 would/,
  );

  const own = [
    '--dns',
    RESOLVER,
    '--trust-ca',
    authority,
    '--allow',
    'a.test,private.test',
    '--inject',
    'b.test:Authorization=Bearer $KEY',
  ];
  const embedded = await host(GLOVEBOX, ['run', ...own, '--', 'sh', '-c', script], { KEY: SECRET, GLOVEBOX_URL: '' });
  assert.equal(embedded.out, `GET /a\nyou sent ${MASKED}\n`, embedded.err);
  assert.match(embedded.err, /blocked private.test, at a private address; the server's --allow-private 10.9.0.1\/32/);
  assert.match(embedded.err, /--allow 203.0.113.2 would/);
  assert.equal(await glovebox('run', '--allow-all', '--', 'curl', '-s', 'https://no.test/all'), 'GET /all');
  assert.match((await host(GLOVEBOX, ['run', '--dns', RESOLVER, '--', 'true'])).err, /--dns is for an embedded server/);
});

test('the audit trail is one ordered record that can be followed, and outlives its sandbox', async () => {
  const sandbox = await Sandbox.create({ networkPolicy: 'deny-all' });
  const follower = spawn(GLOVEBOX, ['audit', sandbox.name, '--follow', '--json']);
  let followed = '';
  follower.stdout.on('data', (text) => (followed += text));
  await eventually(() => assert.match(followed, /deny-all/));
  await sandbox.writeFiles([{ path: 'line\n\u001b[2J', content: '' }]);
  await sandbox.updateNetworkPolicy({ allow: { 'b.test': [INJECT] } });
  await sandbox.runCommand('curl', ['https://b.test/path?query']);
  await sandbox.stop();
  await Promise.all([sandbox.delete(), once(follower, 'close')]);

  const records = await audit(sandbox);
  assert.deepEqual(
    records.map(({ kind }) => kind),
    'lifecycle policy file policy command lookup connection request command lifecycle lifecycle'.split(' '),
  );
  assert.deepEqual(
    records.map(({ seq }) => seq),
    records.map((_, i) => i + 1),
  );
  assert.deepEqual(
    followed
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
    records,
  );
  const lines = (await glovebox('audit', sandbox.name)).split('\n');
  assert.match(lines[2], /file +allowed +wrote \/vercel\/line\\n\\u001b\[2J \(0 bytes\) +\[token tok_/);
  assert.match(
    lines[7],
    /request +allowed +https b.test:443 \(203.0.113.4\) GET \/path; set Authorization +\[transform rule 1 of b.test]/,
  );
  const stranger = await glovebox('token', 'create', '--data-dir', data, '--team', 'acme', '--project', 'other');
  assert.equal((await api('GET', `/v2/sandboxes/${sandbox.name}/audit`, undefined, stranger)).status, 404);
});

test('the suggested policy serves the same run, and nothing else', async () => {
  const sandbox = await Sandbox.create();
  const work = async () => [
    await sh(sandbox, 'get https://a.test; get http://b.test; get https://private.test'),
    await python(sandbox, "print(tcp('ok.test', 7))"),
  ];
  const before = await work();
  const policy = JSON.parse(await glovebox('policy', 'suggest', sandbox.name));
  assert.deepEqual(policy, { allow: ['a.test', 'b.test', 'ok.test'], subnets: { allow: ['203.0.113.1/32'] } });
  await sandbox.updateNetworkPolicy(policy);
  assert.deepEqual(await work(), before);
});

test("a range that the operator has opened is reached, even on the host's loopback", async () => {
  const sandbox = await Sandbox.create();
  assert.equal(
    await sh(sandbox, 'get https://loopback.test; get http://loopback.test; get https://private.test'),
    '200\n200\ncurl 6',
  );
  assert.equal(
    await python(sandbox, "print(tcp('loopback.test', 7), tcp('loopback.test', 25, b''))"),
    'ping 220 the server speaks first',
  );
});

test("a project's private ranges, default and ceiling apply, to running sandboxes too", async () => {
  const running = await Sandbox.create();
  await sh(running, '(curl -sN https://no.test/events || echo "curl $?") > stream &');
  await fileHolds(running, 'stream', /open/);
  const ceiling = join(directory, 'ceiling.json');
  writeFileSync(ceiling, '\ufeff{\r\n  "allow": ["*.OK.test", "private.test"]\r\n}\r\n');
  await project('--ceiling', ceiling, '--allow-private', '10.9.0.0/24');
  await fileHolds(running, 'stream', /curl 56/);
  assert.equal(
    await sh(running, 'get https://no.test; get https://a.ok.test; get https://private.test'),
    'curl 6\n200\n200',
  );

  assert.deepEqual((await Sandbox.create()).networkPolicy, { allow: ['*.OK.test', 'private.test'] });
  for (const networkPolicy of [{ mode: 'allow-all' }, { allow: ['ok.test'] }, { subnets: { allow: ['10.9.0.1'] } }]) {
    assert.match(
      (await api('POST', '/v3/sandboxes', { networkPolicy })).text,
      /forbidden.*beyond this project's ceiling/,
    );
  }
  const forwarding = await Sandbox.create({
    networkPolicy: { allow: { 'a.ok.test': [{ forwardURL: 'https://proxy.test' }] } },
  });
  assert.equal(await sh(forwarding, 'get https://a.ok.test'), '403');
  assert.match(
    await project('--default-policy', 'deny-all'),
    /acme +web +deny-all +allow \*.OK.test, private.test +10.9.0.0\/24/,
  );
  assert.equal((await Sandbox.create()).networkPolicy, 'deny-all');
  await project('--default-policy', 'none', '--ceiling', 'none', '--allow-private', 'none');
});

test("the identity token's keys are at its issuer", async () => {
  const sandbox = await Sandbox.create({
    networkPolicy: { allow: { 'a.test': [{ forwardURL: 'http://proxy.test' }] } },
  });
  await sh(sandbox, 'get https://a.test');
  const [header, claims] = String(requests[0].headers?.['vercel-sandbox-oidc-token'])
    .split('.', 2)
    .map((part) => JSON.parse(Buffer.from(part, 'base64url').toString()));
  assert.deepEqual([claims.iss, claims.aud], [SERVER_URL, 'http://proxy.test']);
  const { keys } = await (await fetch(`${claims.iss}/.well-known/jwks`)).json();
  assert.deepEqual([keys[0].kid, keys[0].d], [header.kid, undefined]);
});

test("a company's proxy is asked for checked addresses, or for names if the operator says so", async () => {
  const asked: string[] = [];
  await startProxy(asked);
  const proxy = ['--upstream-proxy', 'http://user:p%40ss@private.test:3128', '--no-proxy', ADDRESS['a.test']];
  const policy = { networkPolicy: { allow: { 'b.test': [INJECT], '*': [] } } };
  const script =
    'for u in https://ok.test https://b.test https://a.test http://outside.example https://private.test; do get $u; done | xargs';
  for (const [more, printed, targets] of [
    [[], '200 200 200 curl 6 curl 6', ['203.0.113.1:443', '203.0.113.4:443', '203.0.113.1:25']],
    [['--proxy-resolves'], '200 200 200 200 curl 6', ['ok.test:443', 'b.test:443', 'outside.example:80', 'ok.test:25']],
  ] as const) {
    await stopServer();
    await startServer(...proxy, ...more);
    const sandbox = await Sandbox.create(policy);
    assert.equal(await sh(sandbox, script), printed);
    assert.equal(
      await python(sandbox, "print(tcp('ok.test', 25, b''), udp('ok.test', 7))"),
      '220 the server speaks first ConnectionRefusedError',
    );
    assert.deepEqual(
      asked.splice(0),
      targets.map((target) => `${target} user:p@ss`),
    );
  }
});
