// What a user of Vercel Sandbox would write, with nothing of Glovebox in it. Prints what it read back.
import { Sandbox } from '@vercel/sandbox';

const sandbox = await Sandbox.create();

async function run(cmd: string, args: string[], cwd?: string): Promise<string> {
  const result = await sandbox.runCommand({ cmd, args, cwd });
  if (result.exitCode !== 0) {
    throw new Error(`${cmd} exited with ${result.exitCode}: ${await result.stderr()}`);
  }
  return (await result.stdout()).trim();
}

async function read(path: string): Promise<string | undefined> {
  return (await sandbox.readFileToBuffer({ path }))?.toString();
}

const files: Record<string, string> = {
  'app/package.json': JSON.stringify({ type: 'module', scripts: { start: 'node index.js' } }),
  'app/lib/sum.js': 'export const sum = (numbers) => numbers.reduce((a, b) => a + b);',
  'app/index.js': `
    import { writeFileSync } from 'node:fs';
    import { sum } from './lib/sum.js';
    writeFileSync('result.json', JSON.stringify({ sum: sum([1, 2, 3, 4, 5]), major: parseInt(process.versions.node) }));`,
  'square.py': [
    'import json, sys',
    'total = json.load(open("app/result.json"))["sum"]',
    'open("square.txt", "w").write("%d.%d %d €" % (*sys.version_info[:2], total**2))',
  ].join('\n'),
};

try {
  await sandbox.writeFiles(Object.entries(files).map(([path, text]) => ({ path, content: Buffer.from(text) })));
  await run('npm', ['start'], 'app');
  await run('python3', ['square.py']);
  const kernel = await run('uname', ['-r']);
  console.log(JSON.stringify({ node: await read('app/result.json'), python: await read('square.txt'), kernel }));
} finally {
  await sandbox.delete();
}
