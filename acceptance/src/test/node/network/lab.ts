// A real server among the hosts, with the published SDK pointed at it by `glovebox env`.
import type { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { after, afterEach, beforeEach } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { authority, connections, directory, lookups, requests, RESOLVER, startHosts } from './hosts.ts';
import { checkRepliesOf, mismatches } from './openapi.ts';

export const GLOVEBOX = resolve('glovebox');
export const SERVER_URL = 'http://127.0.0.1:7420';
export const SECRET = `sk-${randomBytes(20).toString('hex')}`;
export const MASKED = `Bearer ${'*'.repeat(SECRET.length)}`;
export const INJECT = { transform: [{ headers: { Authorization: `Bearer ${SECRET}` } }] };
export const data = join(directory, 'data');
export const server: { process?: ChildProcess; log: string; launcher: string } = { log: '', launcher: GLOVEBOX };

export interface AuditRecord {
  seq: number;
  kind: string;
  verdict: string;
  rule: string;
  protocol?: string;
  host?: string;
  address?: string;
  port?: number;
  detail?: string;
}

export function host(
  program: string,
  args: string[],
  env: NodeJS.ProcessEnv = {},
): Promise<{ code: number; out: string; err: string }> {
  return new Promise((done) =>
    execFile(program, args, { env: { ...process.env, ...env }, maxBuffer: 1 << 26 }, (error, out, err) =>
      done({ code: Number(error?.code ?? 0), out, err }),
    ).stdin?.end(),
  );
}

export async function glovebox(...args: string[]): Promise<string> {
  const { code, out, err } = await host(GLOVEBOX, args);
  assert.equal(code, 0, err);
  return out.trim();
}

export async function eventually(
  check: () => unknown,
  patience = process.env.GLOVEBOX_ISOLATION === 'gvisor' ? 30_000 : 120_000,
): Promise<void> {
  for (const deadline = Date.now() + patience; ; await sleep(50)) {
    try {
      return void (await check());
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export async function startServer(...options: string[]): Promise<void> {
  const from = server.log.length;
  const child = spawn(server.launcher, [
    'serve',
    '--data-dir',
    data,
    ...(options.includes('--heap') ? [] : ['--heap', '256M']),
    '--dns',
    RESOLVER,
    '--trust-ca',
    authority,
    ...options,
  ]);
  server.process = child;
  [child.stdout, child.stderr].forEach((stream) => stream.on('data', (text) => (server.log += text)));
  await eventually(() => assert.ok(server.log.includes('listening on', from) || child.exitCode !== null));
  assert.equal(child.exitCode, null, server.log);
}

export async function stopServer(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
  const child = server.process;
  server.process = undefined;
  if (child?.kill(signal)) await once(child, 'close');
}

export async function api(method: string, path: string, body?: unknown, token = process.env.GLOVEBOX_TOKEN) {
  const reply = await fetch(SERVER_URL + path, {
    method,
    headers: { authorization: `Bearer ${token}`, connection: 'close' },
    body: JSON.stringify(body),
  });
  const text = await reply.text();
  assert.ok(!text.includes(SECRET), 'the API returned the secret');
  return { status: reply.status, text, json: () => JSON.parse(text) };
}

export async function audit(sandbox: { name: string }): Promise<AuditRecord[]> {
  const { text } = await api('GET', `/v2/sandboxes/${sandbox.name}/audit`);
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

export async function assertRecorded(sandbox: { name: string }, ...expected: Partial<AuditRecord>[]): Promise<void> {
  const records = await audit(sandbox);
  for (const fields of expected) {
    const found = records.some((record) =>
      Object.entries(fields).every(([key, value]) => record[key as keyof AuditRecord] === value),
    );
    assert.ok(
      found,
      `no record has ${JSON.stringify(fields)}:\n${records.map((record) => JSON.stringify(record)).join('\n')}`,
    );
  }
}

async function inGuest(sandbox: Sandbox, cmd: string, args: string[]): Promise<string> {
  const result = await sandbox.runCommand(cmd, args, { timeoutMs: 180_000 });
  assert.equal(result.exitCode, 0, await result.output('both'));
  return (await result.stdout()).trim();
}

/** In the script, `get` prints a URL's status, or else curl's exit code: 6 for no name, 7 for a refusal, 28 for a timeout. */
export const sh = (sandbox: Sandbox, script: string) =>
  inGuest(sandbox, 'bash', [
    '-ec',
    `get() { code=$(curl -so /dev/null -m 60 -w '%{http_code}' "$@") && echo $code || echo curl $?; }\n${script}`,
  ]);

export const node = (sandbox: Sandbox, script: string) =>
  inGuest(sandbox, 'node', ['--input-type=module', '-e', script]);

/** In the script, `tcp` and `udp` send bytes and return the answer, or the name of the error. */
export const python = (sandbox: Sandbox, script: string) =>
  inGuest(sandbox, 'python3', [
    '-c',
    `
import socket
def talk(kind, host, port, data):
    try:
        with socket.socket(socket.AF_INET, kind) as s:
            s.settimeout(60)
            s.connect((host, port))
            s.sendall(data)
            return s.recv(65536).decode().strip()
    except OSError as error:
        return type(error).__name__
def tcp(host, port, data=b'ping'): return talk(socket.SOCK_STREAM, host, port, data)
def udp(host, port, data=b'ping'): return talk(socket.SOCK_DGRAM, host, port, data)
${script}`,
  ]);

export const fileHolds = (sandbox: Sandbox, path: string, pattern: RegExp) =>
  eventually(async () => assert.match(String(await sandbox.readFileToBuffer({ path })), pattern));

export async function pointClients(): Promise<void> {
  await checkRepliesOf(SERVER_URL);
  for (const [, name, value] of (await glovebox('env')).matchAll(/export (\w+)='(.*)'/g)) process.env[name] = value;
  createRequire(import.meta.url)(String(/"(.*)"/.exec(String(process.env.NODE_OPTIONS))?.[1]));
}

/** Each test starts with nothing seen, and leaves no sandbox, no error or secret in the log, and no undocumented reply. */
export async function openLab(...options: string[]): Promise<void> {
  await startHosts();
  after(async () => {
    // Only a server clears away the sandboxes that a killed one left.
    if (!server.process) await startServer();
    await stopServer();
    rmSync(directory, { recursive: true });
  });

  Object.assign(process.env, { GLOVEBOX_URL: SERVER_URL, XDG_DATA_HOME: directory });
  [process.env.GLOVEBOX_TOKEN] = await Promise.all([
    glovebox('token', 'create', '--data-dir', data, '--team', 'acme', '--project', 'web'),
    startServer(...options),
  ]);
  await pointClients();

  beforeEach(() => [lookups, connections, requests].forEach((seen) => (seen.length = 0)));
  afterEach(async () => {
    for (const { name } of (await api('GET', '/v2/sandboxes')).json().sandboxes)
      await api('DELETE', `/v2/sandboxes/${name}`);
    assert.doesNotMatch(server.log, new RegExp(`"level":"(ERROR|WARN)|${SECRET}`));
    assert.deepEqual(mismatches.splice(0), []);
  });
}
