// Each named export is a tool. Its input has been checked against inputSchema before execute runs.
export const greet = {
  description: 'Greet someone by name.',
  inputSchema: {
    type: 'object',
    properties: { name: { type: 'string', description: 'Whom to greet.' } },
    required: ['name'],
    additionalProperties: false,
  },
  hints: { readOnlyHint: true },
  async execute({ name }: { name: string }): Promise<{ greeting: string }> {
    return { greeting: `Hello, ${name}!` };
  },
};
