// Syncs, mirrors, automations and webhooks.
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { test } from 'node:test';
import { api, eventually, GLOVEBOX, glovebox, host, openLab, SECRET, startServer, stopServer } from './lab.ts';
import { DATABASE, startNotion, textOf } from './notion.ts';
import { NPM_REGISTRY, startNpm } from './npm.ts';
import { type Answer, services } from './site.ts';
import { deploy, fixture, ok, result } from './worker-lab.ts';

const OPTIONS = ['--npm-registry', NPM_REGISTRY];
await openLab(...OPTIONS);
await startNpm();

/** What the worker called hooks has told b.test, and how that answers. */
const told: { path: string; body: ReturnType<typeof JSON.parse> }[] = [];
let answer: (path: string, body: ReturnType<typeof JSON.parse>) => Answer | Promise<Answer> = () => ({});
const toldTo = (wanted: string) => told.filter(({ path }) => path === wanted).map(({ body }) => body);
services.set('b.test', ({ url, body }) => {
  told.push({ path: url.pathname, body: JSON.parse(body) });
  return url.pathname === '/events' && body.includes('always fails')
    ? { status: 500 }
    : answer(url.pathname, JSON.parse(body));
});

await Promise.all([
  deploy('hooks', fixture('hooks')),
  ...['catalog', 'announce'].map((name) => deploy(name, resolve('examples/workers', name))),
]);
const urlOf = async (key: string) =>
  (await ok('GET', '/v1/workers/hooks/webhooks')).webhooks.find((each: { key: string }) => each.key === key).url;
const post = (url: string, body: string) =>
  fetch(url, { method: 'POST', body, headers: { 'X-Signature': 'sig', connection: 'close' } });
// Its retries take over a minute, so they go on during the other tests.
const doomed = JSON.parse(await (await post(await urlOf('events'), 'always fails')).text()).deliveryId;

const rows = async (worker = 'hooks', database = 'things') =>
  (await ok('GET', `/v1/workers/${worker}/databases/${database}/rows`)).rows;
const keys = async (...table: string[]) => (await rows(...table)).map((row: { key: string }) => row.key);

async function cycle(worker: string, key: string, started?: number) {
  const path = `/v1/workers/${worker}/syncs/${key}`;
  const number = started ?? (await ok('POST', `${path}/trigger`)).cycle;
  await eventually(async () => assert.equal((await ok('GET', path)).sync.lastCycle?.number, number), 120_000);
  return (await ok('GET', path)).sync;
}

const upsert = (key: string, Title: string, more: object = {}) => ({
  type: 'upsert',
  key,
  properties: { Title: [[Title]] },
  ...more,
});
function change(...changes: object[]) {
  answer = (_, state) => ({ json: { changes, hasMore: false, nextState: (state ?? 0) + 1 } });
  return cycle('hooks', 'changes');
}

test('a scheduled sync starts by itself, and its rows have plain values', async () => {
  const { status, nextRunAt, succeededAt } = await cycle('hooks', 'hourly', 1);
  assert.deepEqual([status, Date.parse(nextRunAt) - Date.parse(succeededAt)], ['HEALTHY', 3_600_000]);
  const [{ properties, content }] = await rows();
  assert.equal(content, '# Body');
  assert.deepEqual(properties, {
    Title: 'Typed',
    Id: 'typed',
    Notes: '[a link](https://ok.test/)',
    Done: true,
    When: '2026-01-02T03:04/2026-01-03T05:06[Europe/Paris]',
    Who: ['someone@ok.test'],
    File: [{ name: 'a.pdf', url: 'https://ok.test/a.pdf' }],
  });
});

test('an incremental sync keeps its state, merges, and applies a bad page not at all', async () => {
  const at = (day: number) => ({ upstreamUpdatedAt: `2026-01-0${day}T00:00:00Z` });
  await change(upsert('a', 'new', at(2)), upsert('b', 'b'), upsert('c', 'first'), upsert('c', 'second'));
  await change(
    upsert('a', 'old', at(1)),
    { type: 'delete', key: 'b' },
    { type: 'upsert', key: 'c', properties: { Done: [['No']] } },
  );
  const failed = await change(upsert('d', 'd'), { type: 'upsert', key: 'e', properties: { Done: true } });
  assert.equal(failed.status, 'WARNING');
  assert.match(failed.lastCycle.error.message, /changes\[1\], with the key 'e': property 'Done': it is not a checkbox/);

  answer = () => ({ json: { changes: [upsert('f', 'f')], hasMore: true, nextState: 9 } });
  assert.deepEqual(JSON.parse(await glovebox('workers', 'sync', 'trigger', 'hooks', 'changes', '--preview')), {
    changes: [{ type: 'upsert', database: 'things', key: 'f', properties: { Title: 'f' } }],
    hasMore: true,
    nextState: 9,
  });
  assert.deepEqual(toldTo('/changes'), [null, 1, 2, 2]);
  assert.deepEqual(
    (await rows()).slice(0, -1).map((row: { properties: object }) => row.properties),
    [{ Title: 'new' }, { Title: 'second', Done: false }],
  );
  await ok('DELETE', '/v1/workers/hooks/syncs/changes/state');
  assert.deepEqual(await ok('GET', '/v1/workers/hooks/syncs/changes/state'), { state: null });
});

test('the example sync waits out a rate limit, deletes nothing when it fails, and exports safe CSV', async () => {
  const product = (sku: string, name = sku) => ({ sku, name, price: -1.5, tags: ['x', 'y'] });
  const shop = (...answers: Answer[]) => {
    const asked: [string | null, number][] = [];
    services.set('shop.example', ({ url }) => answers[asked.push([url.searchParams.get('cursor'), Date.now()]) - 1]);
    return asked;
  };
  const asked = shop(
    { json: { products: [product('a')], next: '2' } },
    { status: 429, headers: { 'retry-after': 3 } },
    { json: { products: [product('b')], next: null } },
  );
  await glovebox('workers', 'sync', 'trigger', 'catalog', 'products', '--wait');
  assert.deepEqual(
    asked.map(([cursor]) => cursor),
    [null, '2', '2'],
  );
  assert.ok(asked[2][1] - asked[1][1] >= 3000);

  shop({ json: { products: [product('c')], next: '2' } }, { status: 500 });
  const failed = await host(GLOVEBOX, ['workers', 'sync', 'trigger', 'catalog', 'products', '--wait']);
  assert.deepEqual([failed.code, /the shop answered 500/.test(failed.err)], [1, true]);
  assert.deepEqual(await keys('catalog', 'catalog'), ['a', 'b', 'c']);

  const again = shop({ json: { products: [product('b', '=1+1,"é"\n')], next: null } });
  await cycle('catalog', 'products');
  assert.equal(again[0][0], null);
  assert.equal(
    await glovebox('workers', 'rows', 'catalog', 'catalog', '--csv'),
    `_key,Name,SKU,Price,Tags\r\nb,"'=1+1,""é""\n",b,-1.5,"x,y"`,
  );
});

test('a sync of 100,000 rows and a queued event survive a killed server, in a 256 MiB heap', async () => {
  const PAGE = 10_000;
  const served: number[] = [];
  const { promise: midway, resolve: halt } = Promise.withResolvers<boolean>();
  const sku = (n: number) => `sku-${String(n).padStart(6, '0')}`;
  services.set('shop.example', ({ url }) => {
    const from = Number(url.searchParams.get('cursor'));
    if (served.push(from / PAGE) === 6) return new Promise(() => halt(true));
    const products = Array.from({ length: PAGE }, (_, i) => ({
      sku: sku(from + i),
      name: `Product ${from + i}`,
      price: from + i,
      tags: ['a'],
    }));
    return { json: { products, next: from + PAGE < 100_000 ? String(from + PAGE) : null } };
  });
  const { cycle: number } = await ok('POST', '/v1/workers/catalog/syncs/products/trigger');
  await midway;
  answer = () => new Promise(() => {});
  assert.equal((await post(await urlOf('events'), 'before the kill')).status, 202);
  await stopServer('SIGKILL');
  answer = () => ({});
  told.length = 0;
  await startServer(...OPTIONS);

  const { lastCycle } = await cycle('catalog', 'products', number);
  assert.deepEqual([lastCycle.pages, lastCycle.upserts, lastCycle.deletes], [10, 100_000, 1]);
  assert.deepEqual(served, [0, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9]);
  const all: { key: string; properties: { Price: number } }[] = JSON.parse(
    await glovebox('workers', 'rows', 'catalog', 'catalog', '--json'),
  );
  assert.equal(all.length, 100_000);
  assert.ok(all.every((row, n) => row.key === sku(n) && row.properties.Price === n));
  assert.match(JSON.stringify(await ok('GET', '/v1/workers/catalog/runs')), /"interrupted"/);
  await eventually(() => assert.ok(toldTo('/events').some(([event]) => event.rawBody === 'before the kill')));
});

test('a mirror follows its table within the limits, and doubles no page whose answer was lost', async () => {
  const times: number[] = [];
  const faults = [{ status: 429, headers: { 'retry-after': 1 } }, { status: 502 }];
  const pages = startNotion(SECRET, ({ method, url }, usual) => {
    times.push(Date.now());
    const fault = method === 'POST' && url.pathname === '/v1/pages' ? faults.shift() : undefined;
    return fault?.status === 429 ? fault : ([usual(), fault].findLast(Boolean) as Answer);
  });
  await ok('POST', '/v1/secrets', { values: { NOTION_API_TOKEN: SECRET }, workers: ['*'] });
  await glovebox('workers', 'databases', 'attach', 'hooks', 'things', `https://www.notion.so/Things-${DATABASE}?v=1`);
  await eventually(() => assert.equal(pages.length, 3));
  await change(upsert('a', 'x'.repeat(4500)), { type: 'delete', key: 'c' }, upsert('long', 'x'.repeat(200_001)));

  const mirror = async () => (await ok('GET', '/v1/workers/hooks/databases')).databases[0].mirror;
  await eventually(async () => assert.ok((await mirror()).upToDate));
  assert.deepEqual(
    pages.map(({ properties, in_trash, markdown }) => [
      textOf(properties.Id),
      textOf(properties.Name).length,
      Boolean(in_trash),
      markdown,
    ]),
    [
      ['typed', 5, false, '# Body'],
      ['a', 4500, false, undefined],
      ['c', 6, true, undefined],
    ],
  );
  assert.match((await mirror()).error, /row 'long' was skipped: 'Title'.*limit/);
  assert.ok(Number(times.at(-1)) - times[0] >= (times.length - 2) * 333);
  await ok('DELETE', '/v1/workers/hooks/databases/things/mirror');
});

test('the example button is one call, with the Notion token brokered; and automations run on a schedule', async () => {
  startNotion(SECRET, (_, usual) => usual());
  await ok('POST', '/v1/workers/announce/env', { values: { NOTION_API_TOKEN: SECRET } });
  const posted: string[] = [];
  services.set('chat.example', ({ body }) => (posted.push(body), {}));
  assert.deepEqual(await result('announce', 'post', { pageId: 'p1' }), { status: 'success' });
  assert.deepEqual(posted, ['{"text":"Ready to read: https://notion.com/p1"}']);

  await glovebox('workers', 'schedule', 'set', 'hooks', 'tick', '--every', '1s', '-d', '{"pageId":"p2"}');
  await eventually(() => assert.deepEqual(toldTo('/tick')[1], { pageId: 'p2', actionType: 'schedule' }));
  const { schedule } = await ok('PUT', '/v1/workers/hooks/schedules/tick', {
    cron: '30 9 1 1 *',
    timeZone: 'Asia/Tokyo',
  });
  assert.match(schedule.nextRunAt, /-01-01T00:30:00Z$/);
  assert.equal((await api('PUT', '/v1/workers/hooks/schedules/tick', { cron: '61 * * * *' })).status, 400);
});

test('a webhook has a secret URL, keeps the raw body, verifies, and is blocked by bad signatures', async () => {
  answer = () => ({});
  const [url, checked] = await Promise.all(['events', 'checked'].map(urlOf));
  const refused = await Promise.all([
    post(url.replace(/.\/events$/, 'x/events'), ''),
    fetch(url),
    post(url, 'x'.repeat(2 ** 20 + 1)),
  ]);
  assert.deepEqual(
    refused.map(({ status }) => status),
    [404, 405, 413],
  );

  assert.equal(await (await fetch(`${checked}?challenge=%3Cb%3E`)).text(), '<b>');
  const raw = ' {"a":\r\n"é"}';
  assert.equal((await post(checked, raw)).status, 200);
  await eventually(() => assert.equal(toldTo('/checked').length, 1));
  const [[{ rawBody, body, headers, method }]] = toldTo('/checked');
  assert.deepEqual([rawBody, body, headers['x-signature'], method], [raw, { a: 'é' }, 'sig', 'POST']);

  answer = () => ({ status: 401 });
  for (let i = 0; i < 5; i++) await post(url, 'forged');
  await eventually(async () =>
    assert.match(JSON.stringify(await ok('GET', '/v1/workers/hooks/webhooks')), /"blocked":true/),
  );
  assert.equal((await post(url, '')).status, 403);
  await ok('POST', '/v1/workers/hooks/rollback', { version: 1 });
  assert.doesNotMatch(await glovebox('workers', 'webhooks', 'list', 'hooks', '--json'), /"blocked":true/);
});

test('an event that keeps failing becomes a dead letter, which can be tried again', async () => {
  const letter = async () =>
    (await ok('GET', '/v1/workers/hooks/deliveries')).deliveries.find(({ id }: { id: string }) => id === doomed);
  await eventually(async () => assert.equal((await letter()).status, 'dead'), 90_000);
  assert.match(
    await glovebox('workers', 'webhooks', 'deliveries', 'hooks', '--dead'),
    new RegExp(`${doomed} +events +dead +4 .*answered 500`),
  );
  services.set('b.test', ({ body }) => (told.push({ path: '/again', body: JSON.parse(body) }), {}));
  await ok('POST', `/v1/workers/hooks/deliveries/${doomed}/retry`);
  await eventually(async () => assert.equal(await letter(), undefined));
  assert.equal(toldTo('/again')[0][0].deliveryId, doomed);
});
