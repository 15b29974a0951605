import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { usePlace } from '../lib/context.ts';
import { MINUTE, words } from '../lib/format.ts';
import { useGet } from '../lib/hooks.ts';
import type { Box } from '../lib/types.ts';
import { Check, Dialog, Field, Form } from '../ui/actions.tsx';

const BUILT_IN = ['universal', 'node:22', 'node:24', 'node:26', 'python:3.14'];

export function NewSandbox({ onClose }: { onClose: () => void }): VNode {
  const { api, link } = usePlace();
  const custom = useGet<{ images: { name: string }[] }>('/v1/images').data?.images ?? [];
  const [mode, setMode] = useState('deny-all');
  async function create(values: FormData) {
    const { sandbox } = await api.json<Box>('POST', '/v3/sandboxes', {
      name: String(values.get('name')).trim() || undefined,
      image: String(values.get('image')).trim() || undefined,
      resources: values.get('vcpus') ? { vcpus: Number(values.get('vcpus')) } : undefined,
      timeout: Number(values.get('minutes')) * MINUTE,
      persistent: values.has('persistent'),
      tags: Object.fromEntries(words(values.get('tags')).map(parseTag)),
      networkPolicy: mode ? { mode, allowedDomains: words(values.get('domains')) } : undefined,
    });
    location.hash = link('sandboxes', sandbox.name);
  }
  return (
    <Dialog title="New sandbox" onClose={onClose}>
      <Form submit="Create" action={create} onCancel={onClose}>
        <div class="columns">
          <Field label="Name">
            <input name="name" placeholder="A random one" />
          </Field>
          <Field label="Image" hint="The first use of one can take minutes.">
            <input name="image" list="images" placeholder="universal" />
          </Field>
          <Field label="vCPUs" hint="Each brings 2 GiB of memory.">
            <input name="vcpus" type="number" min={1} placeholder="2" />
          </Field>
          <Field label="Stop after, in minutes">
            <input name="minutes" type="number" min={1} defaultValue={30} required />
          </Field>
          <Field label="Tags">
            <input name="tags" placeholder="team:web, env:test" />
          </Field>
          <Field label="Network">
            <select value={mode} onChange={(event) => setMode(event.currentTarget.value)}>
              <option value="deny-all">None</option>
              <option value="custom">Some domains</option>
              <option value="allow-all">Every public address</option>
              <option value="">The project's default</option>
            </select>
          </Field>
        </div>
        {mode === 'custom' && (
          <Field label="Allowed domains">
            <input name="domains" required placeholder="api.example.com, *.example.net" />
          </Field>
        )}
        <Check name="persistent" checked>
          Keep its files when it stops
        </Check>
        <datalist id="images">
          {[...BUILT_IN, ...custom.map((image) => image.name)].map((name) => (
            <option value={name} />
          ))}
        </datalist>
      </Form>
    </Dialog>
  );
}

function parseTag(text: string): string[] {
  const parts = /^([^:=]+)[:=](.*)$/.exec(text);
  if (!parts) throw new Error(`the tag '${text}' must have the form key:value`);
  return parts.slice(1);
}
