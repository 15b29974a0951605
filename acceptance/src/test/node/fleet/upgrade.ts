// Fills the stores from the nodes of an earlier release, whose checkout is the argument, and opens them with this one.
import { Drive, Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { api, audit, GLOVEBOX, server, sh } from '../network/lab.ts';
import { deploy, ok, plain, result } from '../network/worker-lab.ts';
import { allReady, asOperator, closeCluster, nodes, openStage, startNodes, through } from './cluster.ts';
import { sql } from './stores.ts';

const OPTIONS = ['--pool', '0'];
after(closeCluster);

test("an earlier release's fleet opens whole, once all its nodes have stopped", async () => {
  server.launcher = join(process.argv[2], 'glovebox');
  await openStage();
  await startNodes(...OPTIONS);
  const drive = await Drive.getOrCreate({ name: 'kept' });
  const sandbox = await Sandbox.create({ mounts: { '/data': drive }, env: { PASSWORD: 'swordfish' } });
  const command = await sandbox.runCommand('sh', ['-c', 'echo earlier | tee word /data/word']);
  await deploy('sums', plain({ twice: '({ n }) => (console.log("doubling"), 2 * n)' }));
  assert.equal(await result('sums', 'twice', { n: 1 }), 2);
  const [{ id: run }] = (await ok('GET', '/v1/workers/sums/runs')).runs;
  const source = await api('GET', '/v1/workers/sums/source');

  server.launcher = GLOVEBOX;
  assert.equal(await nodes[0].stop(), 0);
  await assert.rejects(nodes[0].start(...OPTIONS), /nodes of an earlier release are running/);
  nodes[0].log = '';
  assert.deepEqual(await Promise.all(nodes.slice(1).map((node) => node.stop())), [0, 0]);
  rmSync(nodes[0].data, { recursive: true });
  await Promise.all(nodes.map((node) => node.start(...OPTIONS)));
  await allReady();

  assert.equal(await command.stdout(), 'earlier\n');
  assert.match((await api('GET', `/v1/runs/${run}/logs`)).text, /doubling/);
  assert.equal((await api('GET', '/v1/workers/sums/source')).text, source.text);
  assert.equal(await sh(sandbox, 'cat word /data/word; echo $PASSWORD'), 'earlier\nearlier\nswordfish');
  await sandbox.stop();
  const details = (await audit(sandbox)).map(({ detail }) => detail).join('\n');
  assert.match(details, /tee word[^]*cat word/);
  for (const node of nodes) assert.equal(await through(node, () => result('sums', 'twice', { n: 21 })), 42);
  assert.doesNotMatch(await sql('SELECT sandboxes FROM sandboxes'), /swordfish/);
  assert.equal((await asOperator('GET', '/v1/nodes')).restoredDatabase, undefined);
  for (const { log } of nodes) assert.doesNotMatch(log, /"level":"ERROR/);
});
