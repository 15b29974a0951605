import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { usePlace } from '../lib/context.ts';
import type { Box, Sandbox } from '../lib/types.ts';
import { Button, Check, Dialog, Field, Form } from '../ui/actions.tsx';
import { isRunning, sandboxUrl, sessionUrl } from './box.ts';

interface Props {
  sandbox: Sandbox;
  onChange: () => void;
  onDelete: () => void;
  small?: boolean;
}

export function SandboxActions({ sandbox, onChange, onDelete, small }: Props): VNode {
  const { api, may } = usePlace();
  const [forking, setForking] = useState(false);
  const running = isRunning(sandbox);
  const lost = { title: `Stop ${sandbox.name}?`, text: 'It is not persistent, so its files are lost.' };
  return (
    <fieldset class="row tight" disabled={!may('manage')}>
      {running ? (
        <Button
          small={small}
          confirm={sandbox.persistent ? undefined : lost}
          action={() => api.json('POST', `${sessionUrl({ id: sandbox.currentSessionId })}/stop`).then(onChange)}
        >
          Stop
        </Button>
      ) : (
        <Resume sandbox={sandbox} onChange={onChange} small={small} />
      )}
      <span class={small ? 'row tight wide' : 'row tight'}>
        <button
          class={small ? 'small' : undefined}
          disabled={!running && !sandbox.currentSnapshotId}
          onClick={() => setForking(true)}
        >
          Fork
        </button>
        <Button
          small={small}
          confirm={{
            title: `Delete ${sandbox.name}?`,
            text: 'Its programs end, and its working files and output are deleted. Its snapshots stay until they expire.',
          }}
          done={`Deleted ${sandbox.name}.`}
          action={() => api.json('DELETE', sandboxUrl(sandbox)).then(onDelete)}
        >
          Delete
        </Button>
      </span>
      {forking && <Fork sandbox={sandbox} onClose={() => setForking(false)} />}
    </fieldset>
  );
}

export function Resume({ sandbox, onChange, small }: Omit<Props, 'onDelete'>): VNode {
  const { api, may } = usePlace();
  return (
    <Button
      small={small}
      disabled={!sandbox.currentSnapshotId || !may('manage')}
      action={() => api.json('GET', `${sandboxUrl(sandbox)}?resume=true`).then(onChange)}
    >
      Resume
    </Button>
  );
}

function Fork({ sandbox, onClose }: { sandbox: Sandbox; onClose: () => void }): VNode {
  const { api, link } = usePlace();
  async function fork(values: FormData) {
    const wanted = { name: String(values.get('name')).trim() || undefined, live: values.has('live') };
    location.hash = link(
      'sandboxes',
      (await api.json<Box>('POST', `${sandboxUrl(sandbox)}/fork`, wanted)).sandbox.name,
    );
  }
  return (
    <Dialog title={`Fork ${sandbox.name}`} onClose={onClose}>
      <Form submit="Fork" action={fork} onCancel={onClose}>
        <Field label="Name" hint="It gets the same network policy, with its secrets.">
          <input name="name" defaultValue={`${sandbox.name}-fork`} />
        </Field>
        {isRunning(sandbox) && (
          <Check name="live" checked>
            As it is now, with its running programs. Otherwise from its last snapshot
          </Check>
        )}
      </Form>
    </Dialog>
  );
}
