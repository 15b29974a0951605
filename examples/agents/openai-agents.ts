// Gives a sandbox to the OpenAI Agents SDK as a tool.
//   eval "$(glovebox env)"; node examples/agents/openai-agents.ts MODEL 'What is the 1000th prime?'
import { Agent, type Model, Runner, tool } from '@openai/agents';
import { Sandbox } from '@vercel/sandbox';
import { bash, BASH } from './bash.ts';

export async function ask(model: string | Model, prompt: string): Promise<string | undefined> {
  const sandbox = await Sandbox.create({ persistent: false, networkPolicy: 'deny-all' });
  try {
    const shell = tool({
      name: 'bash',
      description: BASH.description,
      parameters: BASH.input,
      execute: (input) => bash(sandbox, input),
    });
    // Traces would send the commands and their output to OpenAI, whichever model is used.
    const runner = new Runner({ tracingDisabled: true });
    return (await runner.run(new Agent({ name: 'Assistant', model, tools: [shell] }), prompt)).finalOutput;
  } finally {
    await sandbox.delete();
  }
}

if (import.meta.main) console.log(await ask(String(process.argv[2]), String(process.argv[3])));
