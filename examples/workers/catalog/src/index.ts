// A paged sync. Each run fetches one page, and the rows that a whole cycle did not list are deleted at its end.
//
//   glovebox workers deploy examples/workers/catalog
//   glovebox workers sync trigger catalog products --wait
//   glovebox workers rows catalog catalog --csv
import { RateLimitError, Worker } from '@notionhq/workers';
import * as Builder from '@notionhq/workers/builder';
import * as Schema from '@notionhq/workers/schema';

interface Page {
  products: { sku: string; name: string; price: number; tags: string[] }[];
  next: string | null;
}

const worker = new Worker();
export default worker;

const catalog = worker.database('catalog', {
  type: 'managed',
  initialTitle: 'Products',
  primaryKeyProperty: 'SKU',
  schema: {
    properties: { Name: Schema.title(), SKU: Schema.richText(), Price: Schema.number(), Tags: Schema.multiSelect([]) },
  },
});
const pacer = worker.pacer('shop', { allowedRequests: 10, intervalMs: 1000 });

worker.sync('products', {
  database: catalog,
  mode: 'replace',
  schedule: 'manual',
  async execute(state: { cursor: string } | undefined) {
    await pacer.wait();
    const reply = await fetch(`https://shop.example/products?${new URLSearchParams(state)}`);
    if (reply.status === 429) throw new RateLimitError({ retryAfter: Number(reply.headers.get('retry-after')) });
    if (!reply.ok) throw new Error(`the shop answered ${reply.status}`);
    const { products, next } = (await reply.json()) as Page;
    return {
      changes: products.map(({ sku, name, price, tags }) => ({
        type: 'upsert' as const,
        key: sku,
        properties: {
          Name: Builder.title(name),
          SKU: Builder.richText(sku),
          Price: Builder.number(price),
          Tags: Builder.multiSelect(...tags),
        },
      })),
      hasMore: next !== null,
      nextState: next === null ? undefined : { cursor: next },
    };
  },
});
