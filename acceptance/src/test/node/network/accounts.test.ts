// Metering, plans, metrics, logs, the operator's own tokens, idempotency keys, and bad input on every route.
import { Drive, Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { directory } from './hosts.ts';
import {
  api,
  data,
  eventually,
  GLOVEBOX,
  glovebox,
  host,
  openLab,
  server,
  SERVER_URL,
  sh,
  startServer,
  stopServer,
} from './lab.ts';
import { openApi } from './openapi.ts';
import { bearer, Held, idOf } from './revocation.ts';
import { services } from './site.ts';
import { declaring, deploy, newToken, ok, result } from './worker-lab.ts';

const OPTIONS =
  '--oidc-issuer https://private.test --oidc-team-claim org --oidc-project-claim /app/name --oidc-scope-claim scope --oidc-require ref=main --prices examples/prices.conf'.split(
    ' ',
  );
await openLab(...OPTIONS);

const tokenOf = (project: string) =>
  glovebox('token', 'create', '--data-dir', data, '--team', 'acme', '--project', project);
const [operator, other] = await Promise.all([
  newToken('--scope', 'operator'),
  tokenOf('other'),
  deploy(
    'all',
    declaring({
      databases: [
        { key: 'one', config: { primaryKeyProperty: 'a', schema: { properties: { a: { type: 'title' } } } } },
      ],
      capabilities: [
        { _tag: 'tool', key: 'one', config: { schema: {} } },
        { _tag: 'sync', key: 'sync', config: { databaseKey: 'one', schedule: { type: 'manual' } } },
        ...['automation', 'webhook'].map((key) => ({ _tag: key, key })),
      ],
    }),
  ),
]);
const tagged = async (tag: string) =>
  (await ok('GET', '/v1/usage?by=tag')).usage.find((row: { tag: string }) => row.tag === tag);

/** By the scheduler's count for each of the session's host processes, which is apart from the cgroup's. */
async function hostMillis(sessionId: string): Promise<number> {
  const script = `for group in $(grep -ls $0 /proc/[0-9]*/cgroup); do sed 's/.*) //' \${group%cgroup}stat; done`;
  const lines = (await host('sh', ['-c', script, sessionId])).out.trim().split('\n');
  return lines.flatMap((line) => line.split(' ').slice(11, 15)).reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
}

test("active CPU agrees with the host's accounting, and sleeping is almost free", async (context) => {
  const [busy, idle] = await Promise.all(['busy', 'idle'].map((kind) => Sandbox.create({ tags: { kind } })));
  const slept = idle.runCommand('sleep', ['10']).then(() => idle.stop());
  const before = await hostMillis(busy.currentSession().sessionId);
  await sh(busy, `python3 -c 'print(sum(n * n for n in range(40_000_000)))'`);
  const counted = (await hostMillis(busy.currentSession().sessionId)) - before;
  await Promise.all([busy.stop(), slept]);
  const [billed, asleep] = [busy, idle].map((each) => Number(each.activeCpuUsageMs));
  context.diagnostic(`billed ${billed} ms for the host's ${counted} ms, and ${asleep} ms for sleep 10`);
  assert.ok(Math.abs(billed / counted - 1) < 0.1 && asleep < 500);

  const row = await tagged('kind=idle');
  const hours = Number(idle.totalDurationMs) / 3_600_000;
  assert.deepEqual(
    [row.activeCpuHours, row.vcpuHours, row.memoryGbHours, row.creations],
    [asleep / 3_600_000, 2 * hours, 4 * hours, 1],
  );
  assert.ok(Math.abs(row.wallClockCost - row.cost - (row.vcpuHours - row.activeCpuHours) * 0.05) < 1e-12);
});

test('usage survives a crash and a deletion, is counted once, and is priced', async () => {
  const drive = await Drive.getOrCreate({ name: 'metered' });
  const sandbox = await Sandbox.create({
    tags: { kind: '=crash' },
    mounts: { '/data': drive },
  });
  await sh(
    sandbox,
    'head -c 20M /dev/urandom > /data/f; curl -s --data-binary @/data/f https://ok.test/ > /dev/null; sync',
  );
  const before = await tagged('kind==crash');
  await stopServer('SIGKILL');
  await startServer(...OPTIONS);
  await result('all', 'one');
  await ok('DELETE', `/v2/sandboxes/${sandbox.name}`);
  const after = await tagged('kind==crash');
  assert.deepEqual([after.creations, Math.round(after.egressBytes / 2 ** 20 / 10)], [1, 2]);
  assert.ok(after.activeCpuHours >= before.activeCpuHours && after.memoryGbHours > before.memoryGbHours);

  const sheet = join(directory, 'prices');
  writeFileSync(sheet, '\uFEFF# ours\r\n\r\nMillion_Creations = 1000000\r\n');
  const { usage } = JSON.parse(await glovebox('usage', '--by', 'worker', '--prices', sheet, '--json'));
  assert.deepEqual(
    usage.map((row: { worker: string; cost: number }) => [row.worker, row.cost]),
    [
      ['', 3],
      ['all', 3],
    ],
  );
  assert.ok(usage[0].driveGbMonths > 0 && usage[1].snapshotGbMonths > 0);
  assert.match(
    await glovebox('usage', '--by', 'tag', '--csv'),
    /^team,project,tag,activeCpuHours.*\r\n(.*\r\n)*acme,web,kind==crash,/,
  );
  assert.match(await glovebox('usage'), /BY WALL CLOCK\nacme\/web /);
  assert.deepEqual((await ok('GET', '/v1/usage', undefined, other)).usage, []);
});

test('a plan refuses what is over its limits by name, and harms nothing that runs', async () => {
  const token = await tokenOf('planned');
  const plan = (flags: string) =>
    glovebox('project', 'set', '--data-dir', data, '--team', 'acme', '--project', 'planned', ...flags.split(' '));
  const post = (path: string, body: object) => api('POST', path, body, token);
  async function refused(message: RegExp, body = {}, path = '/v3/sandboxes') {
    const reply = await post(path, body);
    assert.deepEqual([reply.status, reply.json().error.code], [402, 'plan_limit']);
    assert.match(reply.text, message);
  }
  assert.match(await plan('--plan hobby --limit sandboxes=2'), /hobby +sandboxes=2,vcpus=4,session=45m/);
  await refused(/plan \(hobby\) limits vcpus to 4/, { resources: { vcpus: 8 } });
  await refused(/session to 45m, and this needs 1h/, { timeout: 3_600_000 });
  const raced = await Promise.all([1, 2, 3, 4, 5].map(() => post('/v3/sandboxes', { persistent: false })));
  assert.deepEqual(raced.map(({ status }) => status).sort(), [200, 200, 402, 402, 402]);
  const [first, second] = raced
    .filter(({ status }) => status === 200)
    .map((reply) => `/v2/sandboxes/sessions/${reply.json().session.id}`);
  await refused(/session to 45m/, { duration: 3_000_000 }, `${first}/extend-timeout`);
  await post(`${second}/snapshot`, {});
  await plan('--limit monthly-creations=2');
  await refused(/monthly-creations to 2, and that is used up until/);
  await plan('--limit monthly-creations=none --limit storage=1K');
  await refused(/storage to 1 KiB/);
  assert.match((await post(`${first}/cmd`, { command: 'true', wait: true })).text, /"exitCode":0/);
  await post(`${first}/stop`, {});

  await plan('--limit requests-per-minute=1');
  const replies = [await post(`${first}/stop`, {}), await post(`${first}/stop`, {}), await post(`${first}/stop`, {})];
  assert.match(String(replies.find(({ status }) => status === 429)?.text), /requests-per-minute in its plan/);
});

test("metrics need a token, only an operator's has every project, and each request is in the log", async () => {
  const [none, own, all] = await Promise.all(
    ['', other, operator].map((token) => api('GET', '/metrics', undefined, token)),
  );
  assert.equal(none.status, 401);
  assert.match(own.text, /^glovebox_sandboxes_running{project="other",team="acme"} 0/m);
  assert.doesNotMatch(own.text, /"web"|_http_/);
  assert.match(all.text, /^glovebox_active_cpu_seconds_total{project="web",team="acme"} [1-9]/m);
  assert.match(
    all.text,
    /^glovebox_http_request_duration_seconds_count{method="POST",route="\/v3\/sandboxes",status="402"}/m,
  );
  assert.equal((await api('GET', '/v2/sandboxes', undefined, operator)).status, 403);

  const reply = await fetch(`${SERVER_URL}/api/v2/sandboxes/nothing`, {
    headers: { authorization: `Bearer ${other}` },
  });
  await eventually(() => {
    const line = JSON.parse(
      String(server.log.split('\n').find((each) => each.includes(String(reply.headers.get('x-request-id'))))),
    );
    assert.deepEqual(
      [line.level, line.route, line.status, line.project],
      ['INFO', '/v2/sandboxes/{name}', 404, 'other'],
    );
  });
  assert.ok(!server.log.includes(other));
});

test("tokens from the operator's provider work, also in Vercel's clients, within their claims", async () => {
  const [real, forged] = [1, 2].map(() => generateKeyPairSync('rsa', { modulusLength: 2048 }));
  services.set('private.test', ({ url }) => ({
    json:
      url.pathname === '/keys'
        ? { keys: [real.publicKey.export({ format: 'jwk' })] }
        : { jwks_uri: 'https://private.test/keys' },
  }));
  const now = Math.floor(Date.now() / 1000);
  function issue(changes: object = {}, key = real.privateKey, alg = 'RS256') {
    const claims = {
      iss: 'https://private.test',
      aud: 'glovebox',
      sub: 'job-1',
      exp: now + 120,
      org: 'acme',
      app: { name: 'web' },
      ref: 'main',
      scope: 'openid read manage exec files',
      ...changes,
    };
    const signed = [{ alg }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    return `${signed}.${sign('sha256', Buffer.from(signed), key).toString('base64url')}`;
  }
  const ran = await host(
    'bash',
    ['-c', 'eval "$("$0" env)"; node_modules/.bin/sandbox run --silent --name by-job -- echo ran', GLOVEBOX],
    { GLOVEBOX_TOKEN: issue() },
  );
  assert.equal(ran.out, 'ran\n', ran.err);
  assert.match((await api('GET', '/v2/sandboxes/by-job/audit')).text, /token oidc:job-1/);

  const wrong = [
    { iss: 'https://no.test' },
    { aud: 'other' },
    { exp: now - 60 },
    { exp: undefined },
    { exp: now + 200_000 },
    { ref: 'fork' },
    { app: { name: 'web/workers' } },
    { org: undefined },
    { scope: 'operator' },
  ];
  for (const token of [
    ...wrong.map((change) => issue(change)),
    issue({}, forged.privateKey),
    issue({}, real.privateKey, 'none'),
    issue({}, real.privateKey, 'HS256'),
  ])
    assert.equal(
      (await api('GET', '/v1/usage', undefined, token)).status,
      401,
      atob(token.split('.')[1].replace(/[-_]/g, '+')),
    );
  assert.equal((await api('POST', '/v3/sandboxes', {}, issue({ scope: ['read'] }))).status, 403);
});

test('revoking a token and signing out end all that is open, and expiry only what would never end', async (context) => {
  const [sandbox, revoked] = await Promise.all([Sandbox.create(), newToken()]);
  const token = String(process.env.GLOVEBOX_TOKEN);
  const signIn = await fetch(`${SERVER_URL}/console/api/sign-in`, {
    method: 'POST',
    headers: { 'x-glovebox-console': 'new' },
    body: JSON.stringify({ token }),
  });
  const browser = {
    cookie: signIn.headers.getSetCookie()[0].split(';')[0],
    'x-glovebox-console': JSON.parse(await signIn.text()).half,
    'x-glovebox-project': 'acme/web',
  };
  const [byRevoked, byBrowser, byExpiring, byOther] = [new Held(), new Held(), new Held(), new Held()];
  context.after(() => [byRevoked, byBrowser, byExpiring, byOther].forEach((each) => each.close()));
  await Promise.all([
    byRevoked.ssh(sandbox, revoked),
    byRevoked.terminalAndStreams(sandbox, bearer(revoked)),
    byBrowser.terminalAndStreams(sandbox, browser),
    byOther.terminalAndStreams(sandbox, bearer(token)),
  ]);
  const expiring = await newToken('--expires', '8s');
  const expiry = Date.now() + 8000;
  await byExpiring.terminalAndStreams(sandbox, bearer(expiring));
  assert.deepEqual([byRevoked.open.size, byBrowser.open.size, byExpiring.open.size], [5, 4, 4]);

  await glovebox('token', 'revoke', '--data-dir', data, idOf(revoked));
  assert.ok((await fetch(`${SERVER_URL}/console/api/sign-out`, { method: 'POST', headers: browser })).ok);
  await Promise.all([
    byRevoked.assertEnds(Date.now()),
    byBrowser.assertEnds(Date.now()),
    byExpiring.assertEnds(expiry, ['upload', 'output']),
  ]);
  assert.match(byRevoked.screen, /the token was revoked.*"code":125/s);
  assert.match(byExpiring.screen, /the token expired/);
  assert.deepEqual([byOther.open.size, byExpiring.open.size], [4, 2]);
  await eventually(async () => assert.equal(await sh(sandbox, 'pgrep -cx cat'), '1'));
});

test('a near miss of any field or parameter of any route is refused, with the right spelling', async () => {
  const refusal = async (method: string, path: string, body?: unknown) => {
    const reply = await api(method, path, body);
    assert.equal(reply.status, 400, `${method} ${path} ${JSON.stringify(body)}: ${reply.text}`);
    return reply.json().error.message;
  };
  for (const [body, meant] of [
    [{ network_policy: { mode: 'deny-all' } }, 'networkPolicy'],
    [{ ports: [3000], privatePort: true }, 'privatePorts'],
    [{ network_id: 'net_1' }, 'networkId'],
    [{ allowedDomains: ['ok.test'] }, 'networkPolicy.allowedDomains'],
    [{ resources: { vcpu: 1 } }, 'resources.vcpus'],
    [{ mounts: { '/data': { drive: 'a', Mode: 'snapshot' } } }, 'mounts./data.mode'],
    [{ networkPolicy: { allow: { 'ok.test': [{ matches: {} }] } } }, 'networkPolicy.allow.ok.test[0].match'],
  ] as const)
    assert.ok((await refusal('POST', '/v3/sandboxes', body)).endsWith(`did you mean ${meant}?`), meant);
  assert.deepEqual((await ok('GET', '/v2/sandboxes')).sandboxes, []);

  const free = { network_policy: 'x', privatePort: 'x' };
  const { session } = await ok('POST', '/v3/sandboxes', { name: 'all', env: free, tags: free, somethingNew: true });
  const { command } = await ok('POST', `/v2/sandboxes/sessions/${session.id}/cmd`, { command: 'true' });
  const real: Record<string, string> = { session: session.id, command: command.id };
  for (const [template, operations] of Object.entries(openApi.paths)) {
    for (const [verb, { security, parameters, requestBody }] of Object.entries(operations)) {
      if (security.length === 0) continue;
      real.key = template.includes('syncs') ? 'sync' : template.includes('schedules') ? 'automation' : 'one';
      const [method, path] = [verb.toUpperCase(), template.replace(/{(\w+)}/g, (_, name) => real[name] ?? 'all')];
      for (const { name } of parameters.filter((each) => each.in === 'query'))
        assert.match(await refusal(method, `${path}?${name.toUpperCase()}=1`), new RegExp(`did you mean ${name}\\?`));
      const json = requestBody?.content['application/json']?.schema;
      const schema = openApi.components.schemas[String(json?.$ref?.split('/').at(-1))] ?? json;
      for (const name of Object.keys(schema?.properties ?? {}))
        assert.match(await refusal(method, path, { [`${name}s`]: 1 }), new RegExp(`did you mean ${name}\\?`));
    }
  }
});

test("a near miss in a terminal's message is refused, and starts nothing", async () => {
  const sandbox = await Sandbox.create({ persistent: false });
  const { url, token } = await ok('POST', `/v2/sandboxes/sessions/${sandbox.currentSession().sessionId}/interactive`);
  const socket = Object.assign(new WebSocket(`${url}?token=${token}`), { binaryType: 'arraybuffer' });
  let screen = '';
  socket.onmessage = ({ data }) => (screen += Buffer.from(data));
  socket.onopen = () => socket.send(JSON.stringify({ type: 'start', command: 'touch', args: ['ran'], CWD: '/tmp' }));
  await once(socket, 'close');
  assert.match(screen, /did you mean cwd\?.*"code":125/s);
  assert.equal(await sh(sandbox, 'find . /tmp -maxdepth 1 -name ran'), '');
});

test('a request with an idempotency key takes effect once, also across a crash', async () => {
  const post = (key: string, path: string, body: object) =>
    fetch(SERVER_URL + path, {
      method: 'POST',
      headers: { authorization: `Bearer ${process.env.GLOVEBOX_TOKEN}`, 'idempotency-key': key, connection: 'close' },
      body: JSON.stringify(body),
    }).then(async (reply) => JSON.parse(await reply.text()));
  const [first, ...repeats] = await Promise.all([1, 2, 3].map(() => post('create', '/v3/sandboxes', {})));
  assert.deepEqual(repeats, [first, first]);
  assert.equal((await post('create', '/v3/sandboxes', { name: 'other' })).error.code, 'conflict');

  const slow = { source: { type: 'tarball', url: 'https://a.test/slow.tar' } };
  await new Promise((asked) => {
    services.set('a.test', () => new Promise(() => asked(true)));
    post('cut', '/v3/sandboxes', slow).catch(() => {});
  });
  await stopServer('SIGKILL');
  await startServer(...OPTIONS);
  assert.deepEqual(await post('create', '/v3/sandboxes', {}), first);
  assert.equal((await post('cut', '/v3/sandboxes', slow)).error.code, 'outcome_unknown');
  assert.equal((await ok('GET', '/v2/sandboxes')).sandboxes.length, 1);
});

test("every route gives a 4xx in the envelope for malformed, oversized and other projects' input", async (context) => {
  const saved = await Sandbox.create();
  const { snapshotId } = await saved.snapshot();
  const sandbox = await Sandbox.create({ name: 'all' });
  await ok('POST', '/v1/drives/all', {});
  const [{ cmdId }, run] = [await sandbox.runCommand('true'), (await ok('GET', '/v1/workers/all/runs')).runs[0]];
  const real = (path: string, name: string) =>
    ({
      session: sandbox.currentSession().sessionId,
      command: cmdId,
      id: path.includes('runs') ? run.id : snapshotId,
      key: /sync|webhook/.exec(path)?.[0] ?? (path.includes('schedules') ? 'automation' : 'one'),
    })[name] ?? 'all';

  let tried = 0;
  async function attempt(
    method: string,
    path: string,
    body?: string,
    mustRefuse = true,
    token = process.env.GLOVEBOX_TOKEN,
  ) {
    const reply = await fetch(SERVER_URL + path, {
      method,
      body,
      headers: { authorization: `Bearer ${token}`, connection: 'close' },
    });
    const text = await reply.text();
    const what = `${method} ${path.slice(0, 150)} ${body?.slice(0, 80)}: ${reply.status} ${text.slice(0, 200)}`;
    assert.ok(reply.status < 500 && (!mustRefuse || !reply.ok), what);
    assert.ok(reply.ok || (JSON.parse(text).error.code && JSON.parse(text).error.message), what);
    tried++;
  }
  const LARGE = JSON.stringify({ name: 'x'.repeat(2_100_000) });
  for (const [template, operations] of Object.entries(openApi.paths)) {
    for (const [verb, { security, parameters, requestBody }] of Object.entries(operations)) {
      const [method, path] = [verb.toUpperCase(), template.replace(/{(\w+)}/g, (_, name) => real(template, name))];
      const json = requestBody?.content['application/json']?.schema;
      const schema = openApi.components.schemas[String(json?.$ref?.split('/').at(-1))] ?? json;
      if (security.length === 0) {
        if (template.includes('secret') && method !== 'HEAD') await attempt(method, path);
        continue;
      }
      await attempt(method, path, undefined, true, 'wrong');
      await attempt(method, `${path}?projectId=web`, undefined, true, other);
      // The others name something in the caller's own project, which need not exist.
      if (template.includes('{') && !/^POST .*drives\/all$|^PUT .*policy$|(deploy|runs)$/.test(`${method} ${path}`))
        await attempt(method, path, undefined, true, other);
      for (const junk of template.includes('{') ? ['%F0%9F%92%A5', "'%22%3B--", 'x'.repeat(3000), '%00'] : [])
        await attempt(
          method,
          template.replace(/{\w+}(?!.*{)/, junk).replace(/{(\w+)}/g, (_, name) => real(template, name)),
          undefined,
          !template.endsWith('runs'),
        );
      for (const { name } of method === 'GET' ? parameters.filter((each) => each.in === 'query') : [])
        for (const junk of ['-1', '9'.repeat(30), '%F0%9F%92%A5%00', '%2B999999999-01-01'])
          await attempt(method, `${path}?${name}=${junk}`, undefined, false);
      for (const body of json ? ['{', '[]', '\u0000', '['.repeat(9999), LARGE] : requestBody ? ['no archive'] : [])
        await attempt(method, path, body);
      for (const field of Object.keys(schema?.properties ?? {}).filter((name) => !/input|context/.test(name)))
        for (const junk of ['-1.5', '[[null]]']) await attempt(method, path, `{"${field}":${junk}}`);
    }
  }
  context.diagnostic(`${tried} requests`);
  assert.equal(await sh(sandbox, 'echo unharmed'), 'unharmed');
  assert.ok(tried > 1000);
});
