// A stand-in for the part of Notion's public API that a mirror uses, with its documented limits on size.
import { type Answer, type Asked, services } from './site.ts';

type Value = Record<string, unknown>;
export interface Page {
  id: string;
  properties: Record<string, Value>;
  markdown?: string;
  in_trash?: boolean;
}

export const DATABASE = '0123456789abcdef0123456789abcdef';
export const textOf = (value: Value) =>
  ((value.title ?? value.rich_text) as { text: { content: string } }[]).map((part) => part.text.content).join('');

/** @param interfere may answer in its place, or after it */
export function startNotion(token: string, interfere: (asked: Asked, answer: () => Answer) => Answer): Page[] {
  const pages: Page[] = [];
  const types: Record<string, { type: string }> = { Name: { type: 'title' } };
  const invalid = (message: string) => ({ status: 400, json: { code: 'validation_error', message } });

  function answer({ method, url, headers, body }: Asked): Answer {
    if (headers.authorization !== `Bearer ${token}` || !headers['notion-version']) return { status: 401 };
    const given = JSON.parse(body || '{}');
    const [, , kind, id, rest] = url.pathname.split('/');
    if (kind === 'databases') return id === DATABASE ? { json: { data_sources: [{ id: 'source' }] } } : { status: 404 };
    if (rest === 'query') {
      const { property, rich_text: filter } = given.filter;
      return {
        json: {
          results: pages.filter((page) => !page.in_trash && textOf(page.properties[property]) === filter.equals),
        },
      };
    }
    if (kind === 'data_sources') {
      for (const [name, value] of Object.entries<Value>(given.properties ?? {}))
        types[name] = { type: Object.keys(value)[0] };
      return { json: { properties: types } };
    }
    if (method === 'GET') return { json: { object: 'page', id, url: `https://notion.com/${id}` } };
    for (const [name, value] of Object.entries<Value>(given.properties ?? {})) {
      if (!(types[name]?.type in value)) return invalid(`${name} is not a property of that type`);
      if (/"content":"[^"]{2001}/.test(JSON.stringify(value))) return invalid(`${name} is too long`);
    }
    if (method === 'POST') pages.push({ id: `page-${pages.length}`, properties: {} });
    const page = method === 'POST' ? pages.at(-1) : pages.find((each) => each.id === id);
    if (!page) return { status: 404 };
    const markdown = given.markdown ?? given.replace_content?.new_str ?? page.markdown;
    return {
      json: Object.assign(page, {
        properties: { ...page.properties, ...given.properties },
        markdown,
        in_trash: given.in_trash,
      }),
    };
  }

  services.set('api.notion.com', (asked) => interfere(asked, () => answer(asked)));
  return pages;
}
