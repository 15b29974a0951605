import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { usePlace } from '../lib/context.ts';
import { Dialog, Field, Form } from '../ui/actions.tsx';

export const NAME = '[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}';

export function ProjectPicker(): VNode {
  const { me, api } = usePlace();
  const [naming, setNaming] = useState(false);
  if (!me.operator) return <span class="project">{api.project}</span>;
  const open = (project: string) => (location.hash = `#/${project}/sandboxes`);
  const close = () => setNaming(false);
  return (
    <>
      <select
        class="project"
        aria-label="Project"
        value={api.project}
        onChange={({ currentTarget: { value } }) => (value ? open(value) : setNaming(true))}
      >
        {[...new Set([...me.projects, api.project])].map((project) => (
          <option value={project}>{project}</option>
        ))}
        <option value="">New project…</option>
      </select>
      {naming && (
        <Dialog title="New project" onClose={close}>
          <Form
            submit="Open"
            onCancel={close}
            action={async (values) => {
              open(`${values.get('team')}/${values.get('project')}`);
              close();
            }}
          >
            <p>Teams and projects are only names. A project is listed once it has a token, a sandbox or a plan.</p>
            {['Team', 'Project'].map((label) => (
              <Field label={label}>
                <input name={label.toLowerCase()} required pattern={NAME} title="Letters, digits, '.', '_' and '-'" />
              </Field>
            ))}
          </Form>
        </Dialog>
      )}
    </>
  );
}
