// Installs a package, closes the network to all but one API, and calls that with a key which the sandbox cannot read.
//
//   eval "$(./glovebox env)"
//   API_KEY=… node examples/brokered-key.ts https://api.github.com/user
//
// The package comes from the registry in NPM_REGISTRY, or else from the one that npm uses on this machine.
import { Sandbox } from '@vercel/sandbox';
import { execFileSync } from 'node:child_process';

const [url] = process.argv.slice(2);
const key = process.env.API_KEY;
if (!url || !key) {
  throw new Error('usage: API_KEY=… node brokered-key.ts HTTPS_URL');
}
const registry = new URL(
  process.env.NPM_REGISTRY ?? execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }),
);

const sandbox = await Sandbox.create({ networkPolicy: { allow: [registry.hostname] } });

async function run(cmd: string, ...args: string[]): Promise<void> {
  const { exitCode } = await sandbox.runCommand({ cmd, args, stdout: process.stdout, stderr: process.stderr });
  if (exitCode !== 0) {
    throw new Error(`${cmd} exited with ${exitCode}; 'glovebox audit ${sandbox.name}' shows what was blocked`);
  }
}

try {
  await run('npm', 'install', '--no-audit', '--registry', registry.href, 'ms');

  await sandbox.updateNetworkPolicy({
    allow: { [new URL(url).hostname]: [{ transform: [{ headers: { Authorization: `Bearer ${key}` } }] }] },
  });

  const untrusted = `
    import ms from 'ms';
    const [api, registry] = process.argv.slice(1);
    const started = Date.now();
    const reply = await fetch(api);
    console.log(reply.status, 'in', ms(Date.now() - started), await reply.text());
    await fetch(registry).catch(() => console.log('the registry is now out of reach'));`;
  await run('node', '--input-type=module', '--eval', untrusted, url, registry.href);
  console.log(`To see all that it did: glovebox audit ${sandbox.name}`);
} finally {
  await sandbox.stop();
}
