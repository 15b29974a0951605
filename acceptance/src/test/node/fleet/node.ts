// One node in a network namespace of its own. It has a link to the bridge of the stores and the other nodes, and one
// to the balancer and the hosts, so that it can be cut off from the fleet while it still has an internet.
import assert from 'node:assert/strict';
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { authority, directory, RESOLVER } from '../network/hosts.ts';
import { eventually, server } from '../network/lab.ts';
import { NPM_REGISTRY } from '../network/npm.ts';
import { must, storeSettings } from './stores.ts';

export const ip = (command: string) => must('ip', ...command.split(' '));

export class FleetNode {
  readonly number: number;
  readonly front: string;
  readonly peer: string;
  readonly data: string;
  log = '';
  process?: ChildProcess;
  /** It keeps the namespace for as long as this process lives. */
  readonly #holder = spawn('unshare', ['--net', 'sh', '-c', 'echo; exec cat']);

  constructor(number: number) {
    this.number = number;
    this.front = `10.11.${number}.2`;
    this.peer = `10.10.0.1${number}`;
    this.data = join(directory, `node${number}`);
  }

  get #inside(): string {
    return `--net=/proc/${this.#holder.pid}/ns/net`;
  }

  async wire(): Promise<void> {
    await once(this.#holder.stdout, 'data');
    const [n, pid] = [this.number, this.#holder.pid];
    await ip(`link add fleet${n} up master stores type veth peer name fleet netns ${pid}`);
    await ip(`link add front${n} up type veth peer name front netns ${pid}`);
    await ip(`address add 10.11.${n}.1/24 dev front${n}`);
    for (const command of [
      ...['lo', 'fleet', 'front'].map((link) => `link set ${link} up`),
      `address add ${this.peer}/24 dev fleet`,
      `address add ${this.front}/24 dev front`,
      `route add default via 10.11.${n}.1`,
    ])
      await must('nsenter', this.#inside, 'ip', ...command.split(' '));
  }

  #serve(...options: string[]): ChildProcess {
    const usual = ['--data-dir', this.data, '--heap', '256M', '--dns', RESOLVER, '--trust-ca', authority];
    const child = spawn('nsenter', [this.#inside, server.launcher, 'serve', ...usual, ...options], {
      env: { ...process.env, ...storeSettings },
    });
    [child.stdout, child.stderr].forEach((stream) => stream.on('data', (text) => (this.log += text)));
    return child;
  }

  async start(...options: string[]): Promise<void> {
    const from = this.log.length;
    const child = this.#serve(
      ...['--listen', '0.0.0.0:7420', '--peer-listen', `${this.peer}:7421`, '--public-url', 'http://127.0.0.1:7420'],
      ...['--no-request-log', '--preview-domain', 'localhost', '--npm-registry', NPM_REGISTRY, ...options],
    );
    this.process = child;
    await eventually(() => assert.ok(this.log.includes('listening on', from) || child.exitCode !== null), 180_000);
    assert.equal(child.exitCode, null, this.log);
  }

  /** Returns the exit code. */
  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null | undefined> {
    const child = this.process;
    this.process = undefined;
    if (child?.kill(signal)) await once(child, 'close');
    return child?.exitCode;
  }

  /** Packets are dropped without a word. */
  cutOff = () => ip(`link set fleet${this.number} nomaster`);
  reconnect = () => ip(`link set fleet${this.number} master stores`);

  async close(): Promise<void> {
    await this.reconnect();
    // Only a server clears away the sandboxes that a killed one left.
    if ((await this.stop()) !== 0) await once(this.#serve('--drain'), 'close');
    this.#holder.kill();
  }
}
