// MCP, driven by its official client and its conformance suite.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { test, type TestContext } from 'node:test';
import { api, GLOVEBOX, glovebox, host, openLab, SERVER_URL } from './lab.ts';
import { deploy, newToken, ok, plain } from './worker-lab.ts';

await openLab();

const REVISIONS = ['2025-11-25', '2026-07-28'];
const field = (type: string, description: string) => ({ type, description });
const typical = (n: number) => ({
  description: `Search the records of system ${n}. Returns the newest matches first, each with its id, title and owner.`,
  inputSchema: {
    type: 'object',
    properties: {
      query: field('string', 'Words that each record must contain.'),
      owner: field('string', "The owner's address."),
      status: { ...field('string', 'Only records in this state.'), enum: ['open', 'closed'] },
      since: field('string', 'Only records changed after this date.'),
      limit: field('integer', 'How many to return, at most 100.'),
    },
    required: ['query'],
  },
});
const [caller] = await Promise.all([
  newToken('--scope', 'call'),
  deploy(
    'many',
    Array.from(
      { length: 200 },
      (_, n) =>
        `export const search${n} = { ...${JSON.stringify(typical(n))}, execute: (input) => ({ n: ${n}, ...input }) };`,
    ).join('\n'),
  ),
  deploy(
    'fixtures',
    `${plain({ test_simple_text: `() => 'This is a simple text response for testing.'`, test_error_handling: `() => { throw new Error('on purpose') }` })}`,
  ),
]);

async function connect(context: TestContext, revision: string, query = '', token = process.env.GLOVEBOX_TOKEN) {
  const client = new Client(
    { name: 'test', version: '1' },
    revision > '2026' ? { versionNegotiation: { mode: { pin: revision } } } : {},
  );
  await client.connect(
    query === 'stdio'
      ? new StdioClientTransport({ command: GLOVEBOX, args: ['mcp'], env: process.env as Record<string, string> })
      : new StreamableHTTPClientTransport(new URL(`${SERVER_URL}/mcp${query}`), {
          requestInit: { headers: { authorization: `Bearer ${token}` } },
        }),
  );
  context.after(() => client.close());
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  return client;
}

async function say(
  client: Client,
  name: string,
  input: Record<string, unknown> = {},
  isError = false,
): Promise<string> {
  const reply = await client.callTool({ name, arguments: input });
  const [{ text }] = reply.content as { text: string }[];
  assert.equal(reply.isError, isError, text);
  return text;
}

for (const revision of REVISIONS) {
  for (const transport of ['', 'stdio']) {
    test(`the official client lists and calls tools, in ${revision} over ${transport || 'HTTP'}`, async (context) => {
      const client = await connect(context, revision, transport);
      const { tools } = await client.listTools();
      assert.equal(tools.filter(({ name }) => name.startsWith('many.')).length, 200);
      assert.deepEqual(tools.find(({ name }) => name === 'many.search7')?.inputSchema, typical(7).inputSchema);
      const reply = await client.callTool({ name: 'many.search7', arguments: { query: '€' } });
      assert.deepEqual(
        [reply.structuredContent, reply.content],
        [{ n: 7, query: '€' }, [{ type: 'text', text: '{"n":7,"query":"€"}' }]],
      );
      const { error } = JSON.parse(await say(client, 'many.search7', { status: 'new' }, true));
      assert.deepEqual(
        [error.retryable, error.fields.map((each: { field: string }) => each.field).sort()],
        [false, ['query', 'status']],
      );
      await assert.rejects(client.callTool({ name: 'many.none' }), { code: -32602 });
    });
  }
}

test('the scenarios of the conformance suite that are about tools pass', async (context) => {
  // The suite cannot send a token.
  const proxy = http.createServer((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${caller}` };
    request.pipe(
      http.request(`${SERVER_URL}/mcp?worker=fixtures`, { method: request.method, headers, agent: false }, (reply) =>
        reply.pipe(response.writeHead(Number(reply.statusCode), reply.headers)),
      ),
    );
  });
  await once(proxy.listen(7421, '127.0.0.1'), 'listening');
  context.after(() => proxy.close());
  const common = ['tools-list', 'tools-call-simple-text', 'tools-call-error', 'dns-rebinding-protection'];
  await Promise.all(
    [
      [...common, 'server-initialize', 'ping'],
      [...common, 'http-header-validation'],
    ].map(async (scenarios, i) => {
      for (const scenario of scenarios) {
        const { code, out } = await host('node_modules/.bin/conformance', [
          'server',
          '--url',
          'http://127.0.0.1:7421/mcp',
          '--scenario',
          scenario,
          '--spec-version',
          REVISIONS[i],
        ]);
        assert.ok(code === 0 && /Passed: [1-9]\d*\/\d+, 0 failed/.test(out), out);
      }
    }),
  );
});

test('progressive disclosure lists under a tenth as much, and leads to every tool', async (context) => {
  const [full, client] = await Promise.all(
    ['', '?disclosure=progressive'].map((query) => connect(context, REVISIONS[1], query, caller)),
  );
  const [all, first, names] = [
    JSON.stringify(await full.listTools()),
    JSON.stringify(await client.listTools()),
    await say(client, 'list_tools'),
  ];
  context.diagnostic(`full ${all.length}, progressive ${first.length}, every name and description ${names.length}`);
  assert.ok(first.length + names.length < all.length / 10);
  assert.equal(names.split('\n').length, 202);
  assert.doesNotMatch(all + names, /computer_/);
  assert.equal(
    await say(client, 'list_tools', { query: 'SYSTEM 199' }),
    'many.search199: Search the records of system 199.',
  );
  assert.deepEqual(
    JSON.parse(await say(client, 'describe_tool', { name: 'many.search199' })).inputSchema,
    typical(199).inputSchema,
  );
  assert.equal(
    await say(client, 'call_tool', { name: 'many.search199', arguments: { query: 'a' } }),
    '{"n":199,"query":"a"}',
  );
  assert.match(
    await say(client, 'call_tool', { name: 'computer_bash', arguments: { command: 'true' } }, true),
    /no tool/,
  );

  const [listed, described, called] = await Promise.all([
    glovebox('tools', 'list'),
    glovebox('tools', 'describe', 'many.search1'),
    glovebox('tools', 'call', 'many.search1', '-d', '{"query":"a"}'),
  ]);
  assert.deepEqual(
    [listed, JSON.parse(described).inputSchema, called],
    [names, typical(1).inputSchema, '{"n":1,"query":"a"}'],
  );
  assert.equal((await api('POST', '/mcp', {}, 'not-a-token')).status, 401);
});

test('an agent writes a worker on its computer, deploys it and calls it, and finds its files again', async (context) => {
  const client = await connect(context, REVISIONS[0]);
  const write = (content: string) => say(client, 'computer_write_file', { path: 'my tools/index.ts', content });
  await write('export const add = {');
  assert.match(
    await say(client, 'computer_deploy_worker', { path: 'my tools', name: 'mine' }, true),
    /Expected identifier.*index\.ts:1/,
  );
  await write(plain({ add: '({ a, b }: { a: number; b: number }) => a + b' }));
  assert.deepEqual(JSON.parse(await say(client, 'computer_deploy_worker', { path: 'my tools', name: 'mine' })).tools, [
    'mine.add',
  ]);
  assert.equal(await say(client, 'call_tool', { name: 'mine.add', arguments: { a: 1, b: 2 } }), '3');

  const flood = await say(
    client,
    'computer_bash',
    { command: 'seq 500000 | tee numbers; echo failed >&2; exit 3' },
    true,
  );
  assert.ok(flood.length < 25_000);
  assert.match(flood, /^1\n2\n.*characters left out.*500000\nfailed\n\[exit code 3\]$/s);
  assert.match(await say(client, 'computer_bash', { command: 'sleep 60', timeoutSeconds: 1 }, true), /timeout of 1s/);

  await ok('POST', `/v2/sandboxes/sessions/${(await ok('GET', '/v2/sandboxes/default')).session.id}/stop`);
  assert.match(await say(client, 'computer_list_files'), /^my tools\/index\.ts \(\d+ bytes\)$/m);
  assert.match(await say(client, 'computer_read_file', { path: 'numbers', offset: 2 }), /^2\n3\n.*with offset 24002 /s);
  assert.match(await say(client, 'computer_read_file', { path: 'none' }, true), /file_not_found/);

  await say(client, 'computer_bash', {
    command: 'nohup python3 -m http.server 8000 >log 2>&1 & until curl -s localhost:8000; do sleep 0.1; done',
  });
  const { url } = JSON.parse(await say(client, 'computer_expose_port', { port: 8000 }));
  assert.match((await host('curl', ['-s', url])).out, /numbers/);
});
