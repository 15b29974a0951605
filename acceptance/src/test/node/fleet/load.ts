// Work that goes on through every failure, and what must hold of it afterwards.
import { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';
import dgram from 'node:dgram';
import { setTimeout as sleep } from 'node:timers/promises';
import { ADDRESS } from '../network/hosts.ts';
import { api, eventually } from '../network/lab.ts';
import { services } from '../network/site.ts';
import { deploy, fixture, ok } from '../network/worker-lab.ts';

const PATIENCE = 240_000;
const SYNC = '/v1/workers/hooks/syncs/changes';

/** By sandbox, the sessions in the order in which they were heard on the network. */
const heard = new Map<string, string[]>();
export const lastHeard = new Map<string, number>();

/** The cursor of each run of the sync, and the bodies that its webhook has been given. */
const asked: number[] = [];
const delivered = new Set<string>();

export async function deployLoad(): Promise<void> {
  const socket = dgram.createSocket('udp4').unref();
  socket.bind(9, ADDRESS['a.test']).on('message', (message) => {
    const [name, session] = String(message).trim().split(' ');
    const sessions = heard.get(name) ?? [];
    if (sessions.at(-1) !== session) heard.set(name, [...sessions, session]);
    lastHeard.set(session, Date.now());
  });
  services.set('b.test', ({ url, body }) => {
    if (url.pathname === '/events') {
      for (const event of JSON.parse(body)) delivered.add(event.rawBody);
      return {};
    }
    const cursor = JSON.parse(body) ?? 0;
    const key = `${cursor} in run ${asked.push(cursor)}`;
    const changes = [{ type: 'upsert', key, properties: { Title: [[key]] } }];
    return { json: { changes, hasMore: false, nextState: cursor + 1 } };
  });
  await deploy('hooks', fixture('hooks'));
}

/** Has the session say who it is, ten times a second, for as long as it has a CPU and a network. */
export async function beat(sandbox: Sandbox): Promise<string> {
  const session = sandbox.currentSession();
  const script = `exec 3> /dev/udp/${ADDRESS['a.test']}/9 4<> <(:); while :; do echo $0 >&3; read -t 0.1 -u 4; done`;
  await session.runCommand({ cmd: 'bash', args: ['-c', script, `${sandbox.name} ${session.sessionId}`], detached: true });
  return session.sessionId;
}

export function assertNoSessionsOverlapped(): void {
  for (const [name, sessions] of heard)
    assert.deepEqual(sessions, [...new Set(sessions)], `a session of ${name} was heard after its successor`);
}

const contentOf = (count: number) =>
  `${count} ${createHash('shake256', { outputLength: 100_000 }).update(`${count}`).digest('hex')}`;

/** Repeats a step, which may fail as long as no promise is broken. */
abstract class Loop {
  done = 0;
  readonly errors: string[] = [];
  readonly broken: unknown[] = [];
  #running = true;
  #ended?: Promise<void>;

  protected abstract step(): Promise<void>;
  abstract check(): Promise<void>;

  start(): void {
    this.#ended = (async () => {
      while (this.#running) {
        try {
          await this.step();
          this.done++;
        } catch (error) {
          if (error instanceof assert.AssertionError) this.broken.push(error);
          this.errors.push(String((error as { text?: string }).text || error));
          await sleep(500);
        }
      }
    })();
  }

  async stop(): Promise<void> {
    this.#running = false;
    await this.#ended;
  }
}

/** Counts in a file: it resumes twice at once, checks the count, raises it, and stops. */
class Counter extends Loop {
  readonly #name = `counter-${randomUUID()}`;
  #written = 0;
  #acknowledged = 0;

  async create(): Promise<this> {
    const sandbox = await Sandbox.create({ name: this.#name, timeout: 3_600_000 });
    await sandbox.writeFiles([{ path: 'count', content: contentOf(0) }]);
    await sandbox.stop();
    return this;
  }

  async #resume(): Promise<Sandbox> {
    const resume = () => Sandbox.get({ name: this.#name, resume: true });
    const [first, second] = await Promise.allSettled([resume(), resume()]);
    if (first.status === 'rejected') throw first.reason;
    if (second.status === 'rejected') throw second.reason;
    const content = String(await second.value.currentSession().readFileToBuffer({ path: 'count' }));
    const count = parseInt(content);
    assert.ok(count >= this.#acknowledged, `${this.#name} has ${count}, but ${this.#acknowledged} was acknowledged`);
    assert.ok(content === contentOf(count), `the file of ${this.#name} is damaged`);
    return second.value;
  }

  protected async step(): Promise<void> {
    const sandbox = await this.#resume();
    const session = sandbox.currentSession();
    await beat(sandbox);
    await session.writeFiles([{ path: 'count', content: contentOf(++this.#written) }]);
    await sleep(1000);
    const { session: ended, snapshot } = await session.stop();
    if (ended.status !== 'stopped' || !snapshot) throw new Error(`the session ended as ${ended.status}`);
    this.#acknowledged = this.#written;
  }

  async check(): Promise<void> {
    const sandbox = await this.#resume();
    const sessions = await (await sandbox.listSessions({ sortOrder: 'asc' })).toArray();
    sessions.slice(1).forEach((next, index) => {
      const { id, stoppedAt } = sessions[index];
      assert.ok(Number(stoppedAt) <= next.requestedAt, `${next.id} began before ${id} had ended`);
    });
    assert.ok(heard.has(this.#name), 'none of its sessions was heard');
  }
}

/** Asks for one cycle after another. Each adds a row that names its cursor and its run. */
class Cycles extends Loop {
  protected async step(): Promise<void> {
    const reply = await api('POST', `${SYNC}/trigger`);
    if (reply.status >= 300) throw new Error(reply.text);
    const finished = async () => (await ok('GET', SYNC)).sync.lastCycle?.number >= reply.json().cycle;
    await eventually(async () => (await sleep(400), assert.ok(await finished())), PATIENCE);
  }

  async check(): Promise<void> {
    await this.step();
    const { state } = await ok('GET', `${SYNC}/state`);
    const { rows } = await ok('GET', '/v1/workers/hooks/databases/things/rows?limit=1000');
    const cursors = rows.map((row: { key: string }) => parseInt(row.key)).filter(Number.isInteger);
    assert.deepEqual(
      cursors.sort((a: number, b: number) => a - b),
      Array.from({ length: state }, (_, index) => index),
    );
    assert.deepEqual(
      asked,
      asked.toSorted((a, b) => a - b),
      'a run began with a cursor that had been passed',
    );
  }
}

/** How many runs of the sync were repeated, as one must be that was lost before it could commit. */
export const repeatedRuns = () => asked.length - new Set(asked).size;

class Events extends Loop {
  readonly #accepted: string[] = [];
  #url?: string;

  protected async step(): Promise<void> {
    const { webhooks } = this.#url ? { webhooks: [] } : (await api('GET', '/v1/workers/hooks/webhooks')).json();
    this.#url ??= String(webhooks.find(({ key }: { key: string }) => key === 'events').url);
    const body = randomUUID();
    const reply = await fetch(this.#url, { method: 'POST', body });
    if (reply.status !== 202) throw new Error(await reply.text());
    this.#accepted.push(body);
    await sleep(4000);
  }

  check(): Promise<void> {
    const missing = () => this.#accepted.filter((body) => !delivered.has(body));
    return eventually(() => assert.deepEqual(missing(), []), PATIENCE);
  }
}

/**
 * Runs the failure with the load going before, during and after it. Returns what failed meanwhile.
 *
 * @param failure is given a way to wait until each kind of work has been done once more
 */
export async function underLoad(counters: number, failure: (progress: () => Promise<void>) => Promise<void>) {
  const made = await Promise.all(Array.from({ length: counters }, () => new Counter().create()));
  const loops = [...made, new Cycles(), new Events()];
  const progress = async () => {
    const before = loops.map(({ done }) => done);
    const stuck = () => loops.filter(({ done, broken }, index) => done === before[index] && broken.length === 0);
    await eventually(() => assert.deepEqual(stuck(), []), PATIENCE);
  };
  loops.forEach((loop) => loop.start());
  try {
    await progress();
    await failure(progress);
    await progress();
  } finally {
    await Promise.all(loops.map((loop) => loop.stop()));
  }
  assert.deepEqual(
    loops.flatMap(({ broken }) => broken),
    [],
  );
  await Promise.all(loops.map((loop) => loop.check()));
  assertNoSessionsOverlapped();
  return { steps: loops.map(({ done }) => done), errors: loops.flatMap(({ errors }) => errors) };
}
