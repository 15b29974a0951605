// The tool that both examples give their model.
import type { Sandbox } from '@vercel/sandbox';
import { z } from 'zod';

export const BASH = {
  description: 'Run a bash script on a Linux machine that has Node and Python, and no network.',
  input: z.object({ script: z.string() }),
};

export async function bash(sandbox: Sandbox, { script }: z.infer<typeof BASH.input>) {
  const command = await sandbox.runCommand('bash', ['-c', script], { timeoutMs: 60_000 });
  return { exitCode: command.exitCode, output: (await command.output('both')).slice(-8000) };
}
