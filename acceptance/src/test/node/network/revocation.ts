// Opens all that a caller can keep open, to see it end with the caller's token or sign-in.
import type { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import { eventually, GLOVEBOX, SERVER_URL } from './lab.ts';

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
export const idOf = (token: string): string => JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString()).jti;

/** What one caller has open. */
export class Held {
  readonly open = new Set<string>();
  screen = '';
  private readonly closers: (() => void)[] = [];

  async terminalAndStreams(sandbox: Sandbox, headers: Record<string, string>): Promise<this> {
    const session = `${SERVER_URL}/v2/sandboxes/sessions/${sandbox.currentSession().sessionId}`;
    const reply = await fetch(`${session}/interactive`, { method: 'POST', headers });
    const { url, token } = JSON.parse(await reply.text());
    const socket = Object.assign(new WebSocket(`${url}?token=${token}`), { binaryType: 'arraybuffer' });
    socket.onmessage = ({ data }) => (this.screen += Buffer.from(data));
    socket.onopen = () => socket.send(JSON.stringify({ type: 'start', command: 'sh', args: ['-c', 'echo up; cat'] }));
    socket.onclose = this.track('terminal', () => socket.close());

    const request = (name: string, method: string, address: string) => {
      const made = http.request(address, { method, headers, agent: false }).on('error', () => {});
      made.on('response', (response) => response.on('error', () => {}).resume());
      return made.on(
        'close',
        this.track(name, () => made.destroy()),
      );
    };
    request('upload', 'POST', `${session}/fs/write`).write('\0');
    const streams = [
      request('output', 'POST', `${session}/cmd`).end('{"command": "sleep", "args": ["300"], "wait": true}'),
      request('audit', 'GET', `${SERVER_URL}/v2/sandboxes/${sandbox.name}/audit?follow=true`).end(),
    ];
    for (const [response] of await Promise.all(streams.map((each) => once(each, 'response'))))
      assert.equal(response.statusCode, 200);
    await eventually(() => assert.match(this.screen, /up/));
    return this;
  }

  async ssh(sandbox: Sandbox, token: string): Promise<this> {
    const child = spawn(GLOVEBOX, ['ssh', sandbox.name, '--', 'echo up; sleep 300'], {
      env: { ...process.env, GLOVEBOX_TOKEN: token },
    });
    child.on(
      'close',
      this.track('ssh', () => child.kill()),
    );
    await once(child.stdout, 'data');
    return this;
  }

  /** @param since when its token or sign-in ended */
  assertEnds(since: number, except: string[] = []): Promise<void> {
    return eventually(() => assert.deepEqual([...this.open], except), since + 20_000 - Date.now());
  }

  close(): void {
    this.closers.forEach((close) => close());
  }

  private track(name: string, close: () => void): () => void {
    this.open.add(name);
    this.closers.push(close);
    return () => void this.open.delete(name);
  }
}
