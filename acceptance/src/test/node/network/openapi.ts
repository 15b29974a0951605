// Checks every JSON reply that this process fetches from the server against the server's OpenAPI document.
import { Ajv2020 } from 'ajv/dist/2020.js';

export interface Operation {
  security: unknown[];
  parameters: { name: string; in: string }[];
  requestBody?: { content: Record<string, { schema?: { $ref?: string; properties?: object } }> };
}
export const openApi: {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, { properties?: object }> };
} = { paths: {}, components: { schemas: {} } };
export const mismatches: string[] = [];

export async function checkRepliesOf(server: string): Promise<void> {
  const plainFetch = fetch;
  const text = await (await fetch(`${server}/openapi.json`, { headers: { connection: 'close' } })).text();
  // Closed, so that a field which the document lacks is a mismatch too.
  const closed = (_: string, value: { type?: unknown }) =>
    value?.type === 'object' ? { additionalProperties: false, ...value } : value;
  const ajv = new Ajv2020({ strict: false }).addSchema(Object.assign(openApi, JSON.parse(text, closed)), 'api');
  const paths = Object.keys(openApi.paths).sort((a, b) => a.split('{').length - b.split('{').length);

  globalThis.fetch = async (input, options) => {
    const reply = await plainFetch(input, options);
    const url = new URL(input instanceof Request ? input.url : input);
    const [method, asked] = [(options?.method ?? 'GET').toLowerCase(), url.pathname.replace(/^\/api/, '')];
    const path = paths.find(
      (each) => openApi.paths[each][method] && asked.match(`^${each.replace(/{\w+}/g, '[^/]+')}$`),
    );
    const ours = url.origin === server || url.host.endsWith('vercel.com');
    if (ours && path && !/^\/(mcp|webhooks)/.test(path) && reply.headers.get('content-type') === 'application/json') {
      const pointer = ['paths', path, method, 'responses', reply.ok ? '2XX' : 'default', 'content', 'application/json'];
      const check = ajv.getSchema(
        `api#/${pointer.map((part) => encodeURIComponent(part.replaceAll('/', '~1'))).join('/')}/schema`,
      );
      const body = await reply
        .clone()
        .json()
        .catch(() => undefined);
      if (body !== undefined && !check?.(body)) mismatches.push(`${method} ${path}: ${JSON.stringify(check?.errors)}`);
    }
    return reply;
  };
}
