// Three nodes, their stores and a balancer among the hosts, with the published SDK pointed at the balancer.
import type { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { directory, startHosts } from '../network/hosts.ts';
import { api, eventually, host, pointClients, server, SERVER_URL } from '../network/lab.ts';
import { startNpm } from '../network/npm.ts';
import { balancer, healthOf, startBalancer } from './balancer.ts';
import { FleetNode, ip } from './node.ts';
import { closeStores, openStores, sql, STORES, storeSettings } from './stores.ts';

export const nodes: FleetNode[] = [];
let operator = '';

/** A command that works on the database itself. */
export async function administer(...args: string[]): Promise<string> {
  const { GLOVEBOX_DATABASE, GLOVEBOX_MASTER_KEY } = storeSettings;
  const { code, out, err } = await host(server.launcher, [...args, '--data-dir', `${directory}/operator`], {
    GLOVEBOX_DATABASE,
    GLOVEBOX_MASTER_KEY,
  });
  assert.equal(code, 0, err);
  return out.trim();
}

export async function ownerOf(sandbox: Sandbox): Promise<FleetNode> {
  const address = await sql(`SELECT address FROM nodes JOIN sessions ON node = nodes.id
    WHERE sessions.id = '${sandbox.currentSession().sessionId}'`);
  return nodes.find(({ peer }) => address.startsWith(`${peer}:`)) ?? assert.fail(`no node is at '${address}'`);
}

export async function through<T>(node: FleetNode, action: () => Promise<T>): Promise<T> {
  balancer.pinned = node;
  try {
    return await action();
  } finally {
    balancer.pinned = undefined;
  }
}

export const asOperator = async (method: string, path: string) => (await api(method, path, undefined, operator)).json();

/** Until each node sees all of them ready, and no other. */
export const allReady = () =>
  eventually(async () => {
    for (const node of nodes) {
      assert.equal(await healthOf(node), 200);
      const reply = await fetch(`http://${node.front}:7420/v1/nodes`, {
        headers: { authorization: `Bearer ${operator}` },
      });
      const seen: { address: string; status: string }[] = JSON.parse(await reply.text()).nodes;
      assert.deepEqual(
        seen.map(({ address, status }) => `${address} ${status}`).sort(),
        nodes.map(({ peer }) => `${peer}:7421 ready`),
      );
    }
  }, 120_000);

export async function deleteAllSandboxes(): Promise<void> {
  for (const { name } of (await api('GET', '/v2/sandboxes?limit=50')).json().sandboxes)
    await api('DELETE', `/v2/sandboxes/${name}`);
}

/** All but the servers. */
export async function openStage(): Promise<void> {
  process.once('SIGINT', () => void closeCluster().finally(() => process.exit(130)));
  await startHosts();
  await startNpm();
  await ip('link add stores up type bridge');
  await ip(`address add ${STORES}/24 dev stores`);
  for (const number of [1, 2, 3]) {
    nodes.push(new FleetNode(number));
    await nodes[number - 1].wire();
  }
  await openStores();
  Object.assign(process.env, { GLOVEBOX_URL: SERVER_URL, XDG_DATA_HOME: directory });
}

export async function startNodes(...options: string[]): Promise<void> {
  await Promise.all(nodes.map((node) => node.start(...options)));
  await startBalancer(nodes);
  const token = (...more: string[]) => administer('token', 'create', '--team', 'acme', '--project', 'web', ...more);
  operator = await token('--scope', 'operator');
  if (!process.env.GLOVEBOX_TOKEN) {
    process.env.GLOVEBOX_TOKEN = await token();
    await pointClients();
  }
  await allReady();
}

export async function closeCluster(): Promise<void> {
  await Promise.all(nodes.map((node) => node.close()));
  await closeStores();
  rmSync(directory, { recursive: true });
}
