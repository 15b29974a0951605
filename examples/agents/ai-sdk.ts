// Gives a sandbox to Vercel's AI SDK as a tool. A model named by a string is called through Vercel's AI Gateway.
//   eval "$(glovebox env)"
//   AI_GATEWAY_API_KEY=… node examples/agents/ai-sdk.ts PROVIDER/MODEL 'What is the 1000th prime?'
import { Sandbox } from '@vercel/sandbox';
import { generateText, isStepCount, type LanguageModel, tool } from 'ai';
import { bash, BASH } from './bash.ts';

export async function ask(model: LanguageModel, prompt: string): Promise<string> {
  const sandbox = await Sandbox.create({ persistent: false, networkPolicy: 'deny-all' });
  try {
    const tools = {
      bash: tool({ description: BASH.description, inputSchema: BASH.input, execute: (input) => bash(sandbox, input) }),
    };
    return (await generateText({ model, prompt, tools, stopWhen: isStepCount(10) })).text;
  } finally {
    await sandbox.delete();
  }
}

if (import.meta.main) console.log(await ask(String(process.argv[2]), String(process.argv[3])));
