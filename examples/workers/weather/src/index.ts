// A tool with a brokered key. The gateway adds the header, so this code never has the key.
//
//   glovebox workers deploy examples/workers/weather
//   glovebox workers env set weather WEATHER_KEY=… --domain weather.example
//   glovebox workers exec weather forecast -d '{"city": "Oslo"}'
import { CREDENTIAL_VALUE, Worker } from '@notionhq/workers';
import { j } from '@notionhq/workers/schema-builder';

const worker = new Worker();
export default worker;

worker.credential('WEATHER_KEY', {
  network: [{ domain: 'weather.example', transform: [{ headers: { 'X-Api-Key': CREDENTIAL_VALUE } }] }],
});

worker.tool('forecast', {
  title: 'Forecast',
  description: "Get tomorrow's weather in a city.",
  schema: j.object({
    city: j.string().describe('Such as Oslo.'),
    units: j.enum('metric', 'imperial').nullable().describe('Default: metric.'),
  }),
  outputSchema: j.object({ summary: j.string(), temperature: j.number() }),
  hints: { readOnlyHint: true },
  async execute({ city, units }) {
    const reply = await fetch(
      `https://weather.example/forecast?${new URLSearchParams({ city, units: units ?? 'metric' })}`,
    );
    if (!reply.ok) throw new Error(`the weather service answered ${reply.status}`);
    const { summary, temperature } = (await reply.json()) as { summary: string; temperature: number };
    return { summary, temperature };
  },
});
