// Counts what each kind of work asks of PostgreSQL, by its own statistics. Prints a table for docs/fleet.md.
import { Sandbox } from '@vercel/sandbox';
import { setTimeout as sleep } from 'node:timers/promises';
import { sh } from '../network/lab.ts';
import { closeCluster, nodes, openStage, ownerOf, startNodes, through } from './cluster.ts';
import type { FleetNode } from './node.ts';
import { sql } from './stores.ts';

const SANDBOXES = 30;
/** Enough that it matters little whether the meter reads once more or less meanwhile. */
const ROUNDS = 15;
const MINUTE = 60_000;
const TOTALS = `SELECT sum(calls), coalesce(sum(rows) FILTER (WHERE query ~* '^\\s*(insert|update|delete)'), 0),
  sum(wal_bytes) / 1024, sum(total_exec_time) FILTER (WHERE query !~ 'advisory')
  FROM pg_stat_statements WHERE query !~ 'pg_stat_statements'`;

/** For each millisecond, what goes on with no work. */
let background = [0, 0, 0, 0];

async function count(name: string, units: number, work: () => Promise<unknown>): Promise<number[]> {
  await sql('SELECT pg_stat_statements_reset()');
  const began = Date.now();
  await work();
  const totals = (await sql(TOTALS)).split('|').map(Number);
  const millis = Date.now() - began;
  const own = totals.map((total, index) => Math.max(0, total - background[index] * millis) / units);
  console.log(`| ${name} | ${own.map((figure) => figure.toFixed(1)).join(' | ')} |`);
  return totals.map((total) => total / millis);
}

const sandboxes: Sandbox[] = [];
async function each(work: (sandbox: Sandbox, index: number) => Promise<unknown>): Promise<void> {
  for (let index = 0; index < SANDBOXES; index++) await work(sandboxes[index], index);
}

try {
  await openStage();
  await startNodes('--pool', '0');
  await sql('CREATE EXTENSION pg_stat_statements');
  // The first snapshot waits for the base image.
  await (await Sandbox.create()).stop();
  console.log('| Work | Statements | Rows written | WAL, KiB | Time in statements, ms |\n|---|---|---|---|---|');
  const idle = await count('A node, for a minute', nodes.length, () => sleep(MINUTE));
  background = idle;
  await count('Create', SANDBOXES, () =>
    each(async () => sandboxes.push(await Sandbox.create({ timeout: 60 * MINUTE }))),
  );
  background = await count('A running sandbox, for a minute', SANDBOXES, () => sleep(MINUTE));
  const owners = await Promise.all(sandboxes.map(ownerOf));
  const home = (index: number) => owners[index];
  const away = (index: number) => nodes[owners[index].number % nodes.length];
  const commands = (via: (index: number) => FleetNode) => async () => {
    for (let round = 0; round < ROUNDS; round++)
      await each((sandbox, index) => through(via(index), () => sh(sandbox, 'echo one > file')));
  };
  await count('A command and its output, at its node', ROUNDS * SANDBOXES, commands(home));
  await count('The same, through another node', ROUNDS * SANDBOXES, commands(away));
  background = idle;
  await count('Stop, with a snapshot', SANDBOXES, () => Promise.all(sandboxes.map((sandbox) => sandbox.stop())));
  await count('Resume', SANDBOXES, () => each(({ name }) => Sandbox.get({ name, resume: true })));
  await count('Delete', SANDBOXES, () => Promise.all(sandboxes.map((sandbox) => sandbox.delete())));
} finally {
  await closeCluster();
}
