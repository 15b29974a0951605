// A button. It reads a Notion page with the brokered Notion token, and posts its link to a chat.
//
//   glovebox workers deploy examples/workers/announce
//   glovebox workers env set announce NOTION_API_TOKEN=…
//   glovebox workers exec announce post -d '{"pageId": "…"}'
import { Worker } from '@notionhq/workers';

const worker = new Worker();
export default worker;

worker.automation('post', {
  title: 'Announce',
  description: 'Post a link to this page in the chat.',
  async execute({ pageId }, { notion }) {
    if (!pageId) throw new Error('give the pageId');
    const page = await notion.pages.retrieve({ page_id: pageId });
    const reply = await fetch('https://chat.example/messages', {
      method: 'POST',
      body: JSON.stringify({ text: `Ready to read: ${'url' in page ? page.url : page.id}` }),
    });
    if (!reply.ok) throw new Error(`the chat answered ${reply.status}`);
  },
});
