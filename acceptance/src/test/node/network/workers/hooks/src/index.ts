// Each capability tells b.test what it got, and does as the answer says.
import { WebhookVerificationError, Worker } from '@notionhq/workers';
import * as Builder from '@notionhq/workers/builder';
import * as Schema from '@notionhq/workers/schema';

const worker = new Worker();
export default worker;

async function ask(path: string, body: unknown) {
  const reply = await fetch(`https://b.test/${path}`, { method: 'POST', body: JSON.stringify(body ?? null) });
  if (reply.status === 401) throw new WebhookVerificationError('the signature is wrong');
  if (!reply.ok) throw new Error(`b.test answered ${reply.status}`);
  return JSON.parse(await reply.text());
}

worker.webhook('events', { title: 'Events', description: '', execute: (events) => ask('events', events) });
worker.webhook('checked', {
  title: 'Checked',
  description: '',
  verify: ({ method, query }) => ({ status: 200, body: `${query.challenge}`, deliver: method === 'POST' }),
  execute: (events) => ask('checked', events),
});
worker.automation('tick', { title: 'Tick', description: '', execute: (event) => ask('tick', event) });

const things = worker.database('things', {
  type: 'managed',
  initialTitle: 'Things',
  primaryKeyProperty: 'Id',
  schema: {
    properties: {
      Title: Schema.title(),
      Id: Schema.richText(),
      Notes: Schema.richText(),
      Done: Schema.checkbox(),
      When: Schema.date(),
      Who: Schema.people(),
      File: Schema.file(),
    },
  },
});

worker.sync('changes', {
  database: things,
  mode: 'incremental',
  schedule: 'manual',
  execute: (state) => ask('changes', state),
});
worker.sync('hourly', {
  database: things,
  mode: 'incremental',
  schedule: '1h',
  execute: async () => ({
    hasMore: false,
    changes: [
      {
        type: 'upsert',
        key: 'typed',
        properties: {
          Title: Builder.title('Typed'),
          Id: Builder.richText('typed'),
          Notes: Builder.link('a link', 'https://ok.test/'),
          Done: Builder.checkbox(true),
          When: Builder.dateTimeRange('2026-01-02T03:04', '2026-01-03T05:06', 'Europe/Paris'),
          Who: Builder.people('someone@ok.test'),
          File: Builder.file('https://ok.test/a.pdf', 'a.pdf'),
        },
        pageContentMarkdown: '# Body',
      },
    ],
  }),
});
