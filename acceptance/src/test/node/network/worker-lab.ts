// Deploys and calls workers in the lab.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { directory } from './hosts.ts';
import { api, data, glovebox, SERVER_URL } from './lab.ts';

export function folder(files: Record<string, string | object>): string {
  const root = mkdtempSync(join(directory, 'worker-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return root;
}

export const fixture = (name: string) => join(import.meta.dirname, 'workers', name);

/** The source of a worker whose tools take any object. */
export const plain = (tools: Record<string, string>) =>
  Object.entries(tools)
    .map(([key, execute]) => `export const ${key} = { description: '${key}', execute: ${execute} };`)
    .join('\n');

/** The source of a worker that stands in for the SDK, so that it can declare what the SDK would refuse to. */
export const declaring = (manifest: object, run = 'async () => 1') => `
  const run = ${run};
  export default {
    manifest: ${JSON.stringify(manifest)},
    async run(key, input) {
      console.log('<__notion_output__>' + JSON.stringify({ _tag: 'success', value: await run(input, key) }) + '</__notion_output__>');
    },
  };`;

export async function tryDeploy(name: string, source: string, token = process.env.GLOVEBOX_TOKEN) {
  const reply = await fetch(`${SERVER_URL}/v1/workers/${name}/deploy`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, connection: 'close' },
    body: execFileSync('tar', ['-cz', '-C', source.startsWith('/') ? source : folder({ 'index.ts': source }), '.']),
  });
  return JSON.parse(await reply.text());
}

/** @param source a folder, or the text of its one file */
export async function deploy(name: string, source: string, token?: string) {
  const outcome = await tryDeploy(name, source, token);
  assert.equal(outcome.error, undefined);
  return outcome;
}

export async function ok(method: string, path: string, body?: unknown, token?: string) {
  const reply = await api(method, path, body, token);
  assert.ok(reply.status < 300, reply.text);
  return reply.json();
}

export async function run(worker: string, key: string, input?: unknown, more: object = {}, token?: string) {
  return (await api('POST', `/v1/workers/${worker}/capabilities/${key}/run`, { input, ...more }, token)).json();
}

export async function result(...call: Parameters<typeof run>) {
  const outcome = await run(...call);
  assert.equal(outcome.error, undefined);
  return outcome.result;
}

export const newToken = (...options: string[]) =>
  glovebox('token', 'create', '--data-dir', data, '--team', 'acme', '--project', 'web', ...options);
