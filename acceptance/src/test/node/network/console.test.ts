// The console, in a real browser, on real sandboxes.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { test } from 'node:test';
import { inspect, newPage } from './browser.ts';
import { requests } from './hosts.ts';
import { api, audit, data, eventually, glovebox, openLab, SECRET, SERVER_URL } from './lab.ts';
import { NPM_REGISTRY, startNpm } from './npm.ts';
import { services } from './site.ts';
import { deploy, newToken, ok } from './worker-lab.ts';

await openLab('--npm-registry', NPM_REGISTRY);
await startNpm();

const MARKUP = '<img src=x onerror=alert(1)>';
const link = await glovebox('console', '--data-dir', data);
const page = await newPage();
const replies: Promise<string>[] = [];
page.on('requestfinished', (request) =>
  replies.push(
    request
      .response()
      .then((reply) => reply?.text() ?? '')
      .catch(() => ''),
  ),
);

const open = (path: string) => page.goto(`${SERVER_URL}/console/#/acme/web/${path}`);
const button = (name: string | RegExp) => page.getByRole('button', { name, exact: true });
const press = (name: string | RegExp) => button(name).first().click();
const confirm = (name: string) => page.getByRole('dialog').getByRole('button', { name, exact: true }).click();
const tab = (name: string) => page.getByRole('navigation', { name: 'Sections' }).getByText(name).click();
const see = (text: string | RegExp, where = page.locator('body')) => where.getByText(text).first().waitFor();
const fill = (label: string, value: string) => page.getByLabel(label, { exact: true }).fill(value);
const create = (name: string, more: object = {}) => ok('POST', '/v3/sandboxes', { name, ...more });
const sh = (name: string, script: string) => glovebox('exec', name, '--', 'sh', '-c', script);

test('the printed link signs the operator in once, and each empty page says what to do next', async () => {
  await page.goto(link);
  await see('No sandboxes yet');
  assert.equal(page.url(), `${SERVER_URL}/console/#/acme/web/sandboxes`);
  await inspect(page, 'no-sandboxes');
  await page.keyboard.type('gw');
  await see('glovebox workers deploy');
  await page.keyboard.type('gu');
  await see('Nothing was used');

  const other = await newPage();
  await other.goto(link);
  await see('This link has been used', other.locator('body'));
  await inspect(other, 'sign-in');
  await other.goto(await glovebox('console', '--data-dir', data));
  await other.getByRole('button', { name: 'Sign out' }).click();
  await see('Sign in to Glovebox', other.locator('body'));
  await other.close();
});

test('neither the cookie nor the stored half works alone, or from another site', async () => {
  const [{ name, value, httpOnly, sameSite }] = await page.context().cookies();
  assert.deepEqual([httpOnly, sameSite], [true, 'Strict']);
  const cookie = `${name}=${value}`;
  const half = { 'x-glovebox-console': await page.evaluate<string>(`localStorage.getItem('glovebox.half')`) };
  const status = async (path: string, headers: object) =>
    (await fetch(SERVER_URL + path, { headers: { 'x-glovebox-project': 'acme/web', connection: 'close', ...headers } }))
      .status;

  assert.equal(await status('/v2/sandboxes', { cookie: `${name}=planted; ${cookie}`, ...half }), 200);
  assert.equal(await status('/v2/sandboxes', { cookie }), 401);
  assert.equal(await status('/v2/sandboxes', half), 401);
  assert.equal(await status('/v2/sandboxes', { cookie, ...half, 'sec-fetch-site': 'same-site' }), 403);
  assert.equal(await status('/v2/sandboxes', { cookie, ...half, 'x-glovebox-project': 'acme/web/workers' }), 400);
  assert.equal((await api('GET', '/console/api/tokens', undefined, await newToken('--scope', 'operator'))).status, 403);
  const policy = (await fetch(`${SERVER_URL}/console/`, { headers: { connection: 'close' } })).headers.get(
    'content-security-policy',
  );
  assert.match(String(policy), /^default-src 'none'.*frame-ancestors 'none'.*trusted-types 'none'/);
  assert.doesNotMatch(String(policy), /unsafe|\*/);
});

test('sandboxes are created by keyboard, found, forked, stopped and deleted', async () => {
  await open('sandboxes');
  await see('No sandboxes yet');
  await page.keyboard.press('n');
  await page.getByRole('dialog').waitFor();
  await page.keyboard.type('no spaces\n');
  await page.getByRole('alert').waitFor();
  await fill('Name', 'web');
  await fill('Tags', 'team:shop, env:test');
  await inspect(page, 'new-sandbox');
  await page.keyboard.press('Enter');
  await see('no network');

  await press('Fork');
  await confirm('Fork');
  await page.getByRole('heading', { name: 'web-fork' }).waitFor();
  await open('sandboxes');
  await see('web-fork');
  await create('agent', { tags: { note: MARKUP } });
  await see(`note:${MARKUP}`);
  await inspect(page, 'sandboxes');

  const names = (...expected: string[]) =>
    eventually(async () => assert.deepEqual(await page.locator('tbody a').allTextContents(), expected));
  await press('team:shop');
  await names('web-fork', 'web');
  await press('Stop filtering by team:shop');
  await page.keyboard.type('/FORK');
  await names('web-fork');
  await press('Stop');
  await see('stopped', page.locator('tbody'));
  await press('Delete');
  await confirm('Delete');
  await see('No sandbox matches');
  await fill('Search', 'ONERROR');
  await names('agent');
  await page.getByLabel('Search').blur();
  await page.keyboard.type('j\n');
  await page.getByRole('heading', { name: 'agent' }).waitFor();
});

test('a terminal, commands, files, charts and a preview', async () => {
  await create('site', { tags: { team: 'shop' } });
  await open('sandboxes/site/terminal');
  const screen = page.locator('.xterm-rows');
  await see(/\$/, screen);
  await page.keyboard.type(`kept=$((6 * 7)); printf '\\e[38;2;1;200;3m%s\\e[m\\n' green-$kept\n`);
  await see('green-42', screen);
  assert.ok(await screen.locator('[style*="rgb(1, 200, 3)"]').count());
  await inspect(page, 'terminal');
  await page.keyboard.press('Control+m');
  await page.keyboard.press(']');

  await fill('Command, for sh', `echo '${MARKUP}' | tee '${MARKUP}'; echo careful >&2; python3 -m http.server 3000`);
  await press('Run');
  await see(MARKUP, page.getByRole('log'));
  await see('careful', page.getByRole('log'));
  await inspect(page, 'commands');

  await tab('overview');
  await fill('Port', '3000');
  await press('Open port');
  await page.getByRole('img', { name: /^Memory over time, now [1-9]/ }).waitFor();
  await inspect(page, 'overview');
  const [preview] = await Promise.all([page.context().waitForEvent('page'), page.locator('.entries a').click()]);
  await eventually(async () => assert.match(String(await (await preview.reload())?.text()), /Directory listing/));
  assert.equal(await preview.evaluate('opener'), null);
  await preview.close();
  await tab('commands');
  await press('End it');
  await see('exit 143');
  await fill('Command, for sh', 'seq 2000000');
  await press('Run');
  await see(/2000000\s*$/, page.getByRole('log'));
  await see('Earlier output is left out');

  await sh('site', `mkdir 'dé jà'; ln -s 'dé jà' short; printf x > "$(printf 'a\\342\\200\\256txt.sh')"`);
  await tab('files');
  await see(MARKUP, page.getByRole('table'));
  await see('a\\u202etxt.sh');
  await inspect(page, 'files');
  await press('short/');
  await see('This folder is empty');
  const file = { name: `naïve; ${'long '.repeat(30)}.bin`, mimeType: 'text/html', buffer: randomBytes(3_000_001) };
  await page.locator('input[type=file]').setInputFiles(file);
  const [download] = await Promise.all([page.waitForEvent('download'), press(`Download ${file.name}`)]);
  assert.equal(download.suggestedFilename(), file.name);
  assert.ok(readFileSync(await download.path()).equals(file.buffer));
  assert.equal((await fetch(download.url(), { headers: { connection: 'close' } })).status, 401);
  await sh('site', 'echo old > short/late; chmod 700 short/late');
  await page.locator('input[type=file]').setInputFiles({ ...file, name: 'late', buffer: Buffer.from('new') });
  await confirm('Replace');
  await see('3 B');
  assert.equal(await sh('site', 'stat -c %a short/late; cat short/late'), '700\nnew');

  await tab('terminal');
  await page.locator('.xterm textarea:focus').waitFor({ state: 'attached' });
  await page.keyboard.type('exit $kept\n');
  await see('The shell ended with code 42');
});

test('a blocked request shows its rule, one click allows it, and a secret is kept but never shown', async () => {
  await create('agent', { networkPolicy: { mode: 'deny-all' } });
  await open('sandboxes/agent/network');
  await fill('For the domain', 'b.test');
  await fill('Value', `Bearer ${SECRET}`);
  await press('Set secret');
  await see('Authorization: ••••••••');
  await inspect(page, 'network');

  await sh('agent', 'curl -s https://b.test https://ok.test || true');
  requests.length = 0;
  await tab('audit');
  await see('Rule: no allowed domain');
  await inspect(page, 'audit');

  await press('Allow ok.test');
  await see('allowed since');
  await sh('agent', 'curl -fs https://ok.test https://b.test');
  assert.deepEqual(
    requests.map(({ at, headers }) => [at, headers?.authorization]),
    [
      ['ok.test', undefined],
      ['b.test', `Bearer ${SECRET}`],
    ],
  );
  assert.match(String((await audit({ name: 'agent' })).findLast(({ kind }) => kind === 'policy')?.rule), /^token con_/);

  await tab('network');
  await press('Remove ok.test');
  await button('Remove ok.test').waitFor({ state: 'detached' });
  assert.equal(await sh('agent', 'curl -s https://ok.test; echo $?'), '6');
  assert.ok(![await page.content(), ...(await Promise.all(replies))].some((text) => text.includes(SECRET)));
});

test('a rollback starts a branch of the snapshot tree', async () => {
  await create('work');
  await sh('work', 'echo first > file');
  await open('sandboxes/work/snapshots');
  await press('Take a snapshot');
  await confirm('Take a snapshot');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await sh('work', 'echo second > file');
  await press('Roll back');
  await confirm('Roll back');
  await see('Rolled back.');
  assert.equal(await sh('work', 'cat file'), 'first');
  await press('Stop');
  await page.locator('.tree .tree li').waitFor();
  assert.equal(await page.locator('.tree li').count(), 3);
  await inspect(page, 'snapshots');
});

test('a rollback is whole although the connection is cut after its first request', async () => {
  const { session } = await create('cut');
  await sh('cut', 'echo first > file');
  await ok('POST', `/v2/sandboxes/sessions/${session.id}/snapshot`);
  await sh('cut', 'echo second > file');
  await open('sandboxes/cut/snapshots');
  await press('Roll back');
  const served = Promise.withResolvers();
  let isCut = false;
  await page.route('**/v2/**', async (route) => {
    if (!isCut && route.request().method() === 'GET') return route.continue();
    if (!isCut) {
      isCut = true;
      served.resolve(await route.fetch());
    }
    await route.abort();
  });
  await confirm('Roll back');
  await served.promise;

  assert.equal(await sh('cut', 'cat file; echo later > file'), 'first');
  await glovebox('stop', 'cut');
  assert.equal(await sh('cut', 'cat file'), 'later');
  await page.unrouteAll({ behavior: 'ignoreErrors' });
  await page.reload();
});

test("a tool's form comes from its schema, and versions and runs are listed", async () => {
  const inputSchema = {
    type: 'object',
    required: ['name', 'unit'],
    properties: {
      name: { type: 'string', description: MARKUP },
      count: { type: 'integer', minimum: 1 },
      unit: { anyOf: [{ type: 'string', enum: ['kg', 'lb'] }, { type: 'null' }] },
      options: { type: 'object', properties: { loud: { type: 'boolean' } } },
      list: { type: 'array' },
      filter: {
        type: 'object',
        required: ['range'],
        properties: { range: { type: 'object', required: ['from'], properties: { from: { type: 'string' } } } },
      },
    },
  };
  const source = (
    version: number,
  ) => `export const order = { description: 'Order some.', inputSchema: ${JSON.stringify(inputSchema)},
    execute(input) { console.log('${MARKUP}'); return { version: ${version}, input }; } };`;
  await deploy('shop', source(1));
  await deploy('shop', source(2));
  await open('workers/shop/versions');
  await press('Serve this');
  await confirm('Serve this');
  await see('Version 1 serves');
  await inspect(page, 'versions');

  await tab('tools');
  await fill('name', '"pears"');
  await fill('count (optional)', '0');
  await press('Call');
  await see(/count/, page.getByRole('alert'));
  await fill('count (optional)', '3');
  await fill('list, as JSON (optional)', '[1]');
  await page.getByLabel('loud').selectOption('false');
  await press('Call');
  assert.deepEqual(JSON.parse(await page.getByLabel('Result').innerText()), {
    version: 1,
    input: { name: '"pears"', count: 3, unit: null, options: { loud: false }, list: [1] },
  });
  await inspect(page, 'tool');

  await tab('runs');
  await see('tool order');
  await inspect(page, 'runs');
  await page.locator('tbody a').first().click();
  await see(MARKUP, page.getByRole('log'));
  await inspect(page, 'run');
});

test('a sync shows its health and its rows, and an automation has a button', async () => {
  await Promise.all(['catalog', 'announce'].map((name) => deploy(name, resolve('examples/workers', name))));
  services.set('shop.example', () => ({
    json: { products: [{ sku: 'a', name: MARKUP, price: 2.5, tags: ['x', 'y'] }], next: null },
  }));
  await open('workers/catalog/syncs');
  await press('Sync now');
  await see('healthy');
  await inspect(page, 'syncs');
  await page.getByRole('definition').getByRole('link').click();
  await see(MARKUP, page.getByRole('table'));
  await inspect(page, 'table');

  await open('workers/announce/automations');
  await press('Run post');
  await see('give the pageId', page.getByRole('alert'));
  await inspect(page, 'automations');
  await open('workers');
  await inspect(page, 'workers');
});

test('usage is charted, a plan is enforced, and a token signs in with its own rights until it is revoked', async () => {
  await open('usage');
  await see('team=shop');
  await inspect(page, 'usage');

  await open('access');
  await press('hobby');
  await press('Save plan');
  await see('Plan: hobby');
  assert.equal((await api('POST', '/v3/sandboxes', { resources: { vcpus: 8 } })).status, 402);
  await press('New token');
  await fill('Name', 'viewer');
  for (const box of await page.getByRole('checkbox', { name: /^(?!read see)/ }).all()) await box.uncheck();
  await inspect(page, 'new-token');
  await press('Create token');
  const token = String(/TOKEN=(\S+)/.exec(await page.locator('dialog pre').innerText())?.[1]);
  await press('Done');
  await inspect(page, 'access');

  const viewer = await newPage();
  await viewer.goto(SERVER_URL);
  await viewer.getByLabel('API token').fill(token);
  await viewer.keyboard.press('Enter');
  assert.ok(await viewer.getByRole('button', { name: 'New sandbox' }).isDisabled());
  const asViewer = (method: string, path: string, project = 'acme/web') =>
    viewer.evaluate(
      `fetch('${path}', { method: '${method}', headers: { 'X-Glovebox-Console': localStorage['glovebox.half'], 'X-Glovebox-Project': '${project}' } }).then((reply) => reply.status)`,
    );
  assert.equal(await asViewer('POST', '/v3/sandboxes'), 403);
  assert.equal(await asViewer('GET', '/v2/sandboxes', 'other/web'), 401);
  assert.equal(await asViewer('PUT', '/console/api/plan'), 403);

  await page
    .getByRole('row', { name: /viewer/ })
    .getByRole('button')
    .click();
  await confirm('Revoke');
  await see('Sign in to Glovebox', viewer.locator('body'));
  await glovebox('console', '--data-dir', data, '--sign-out-all');
  await open('sandboxes');
  await see('Sign in to Glovebox');
});
