// Fills the stores from a single server, whose data directory is then deleted.
import { Drive, Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { data, GLOVEBOX, glovebox, host, pointClients, sh, startServer, stopServer } from '../network/lab.ts';
import { NPM_REGISTRY } from '../network/npm.ts';
import { ok } from '../network/worker-lab.ts';
import { deployLoad } from './load.ts';
import { storeSettings } from './stores.ts';

async function leaveWork() {
  const sandbox = await Sandbox.create({ mounts: { '/data': await Drive.getOrCreate({ name: 'moved' }) } });
  const command = await sandbox.runCommand('sh', ['-c', 'echo moved | tee word /data/word']);
  const paused = await Sandbox.create();
  await sh(paused, 'echo paused > word');
  await ok('POST', `/v2/sandboxes/sessions/${paused.currentSession().sessionId}/pause`);
  return { sandbox, command, paused };
}

export async function migrateSingleServer() {
  [process.env.GLOVEBOX_TOKEN] = await Promise.all([
    glovebox('token', 'create', '--data-dir', data, '--team', 'acme', '--project', 'web'),
    startServer('--pool', '0', '--npm-registry', NPM_REGISTRY),
  ]);
  const [left] = await pointClients()
    .then(() => Promise.all([leaveWork(), deployLoad()]))
    .finally(stopServer);

  const settings = { ...storeSettings, GLOVEBOX_MASTER_KEY: '' };
  const { code, err } = await host(GLOVEBOX, ['migrate', '--data-dir', data], settings);
  assert.equal(code, 0, err);
  storeSettings.GLOVEBOX_MASTER_KEY = readFileSync(String(/it is in (.*)/.exec(err)?.[1]), 'utf8').trim();
  rmSync(data, { recursive: true });
  return left;
}
