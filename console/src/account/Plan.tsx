import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { usePlace } from '../lib/context.ts';
import { HOUR, MINUTE } from '../lib/format.ts';
import { useGet } from '../lib/hooks.ts';
import { Field, Form, toast } from '../ui/actions.tsx';
import { Await, Card } from '../ui/parts.tsx';

interface Limits {
  name: string;
  limits: Record<string, number>;
}

const GIB = 2 ** 30;
/** Each with its label, and what one of the label's unit is to the server. */
const LIMITS: [string, string, number][] = [
  ['sandboxes', 'Sandboxes at once', 1],
  ['vcpus', 'vCPUs in one sandbox', 1],
  ['session', 'Longest session, in minutes', MINUTE],
  ['requests-per-minute', 'Requests a minute', 1],
  ['storage', 'Storage, in GiB', GIB],
  ['monthly-cpu', 'Active CPU hours a month', HOUR],
  ['monthly-memory-gb-hours', 'Memory GB-hours a month', 1],
  ['monthly-creations', 'Creations a month', 1],
  ['monthly-transfer', 'Transfer a month, in GiB', GIB],
];

export function Plan(): VNode {
  const { api, me } = usePlace();
  const loaded = useGet<{ plan: Limits; presets: Limits[] }>('/console/api/plan');
  const [preset, setPreset] = useState<Limits>();
  async function save(values: FormData) {
    const given = LIMITS.filter(([key]) => values.get(key) !== '');
    const limits = given.map(([key, , unit]) => [key, Math.round(Number(values.get(key)) * unit)]);
    await api.json('PUT', '/console/api/plan', Object.fromEntries(limits));
    loaded.reload();
    toast('The plan is saved.');
  }
  return (
    <Await loaded={loaded}>
      {({ plan, presets }) => (
        <Card title={`Plan: ${plan.name}`} note="A limit refuses only new work. An empty field is no limit.">
          <Form submit="Save plan" action={save} disabled={!me.operator}>
            {me.operator && (
              <div class="row">
                <span class="quiet">Start from</span>
                {presets.map((each) => (
                  <button type="button" class="small" onClick={() => setPreset(each)}>
                    {each.name}
                  </button>
                ))}
              </div>
            )}
            <div class="columns three" key={preset?.name}>
              {LIMITS.map(([key, label, unit]) => {
                const amount = (preset ?? plan).limits[key];
                return (
                  <Field label={label}>
                    <input
                      name={key}
                      type="number"
                      min={0}
                      step={unit === 1 ? 1 : 'any'}
                      readOnly={!me.operator}
                      defaultValue={amount === undefined ? '' : amount / unit}
                    />
                  </Field>
                );
              })}
            </div>
          </Form>
        </Card>
      )}
    </Await>
  );
}
