import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../lib/api.ts';
import { usePlace } from '../lib/context.ts';
import { DAY } from '../lib/format.ts';
import { usePages } from '../lib/hooks.ts';
import type { Scope } from '../lib/types.ts';
import { Button, Check, Dialog, Field, Form } from '../ui/actions.tsx';
import { Await, Card, Snippet, Status, Table, Time } from '../ui/parts.tsx';

interface Token {
  id: string;
  name: string;
  status: string;
  scopes: string[];
  expiresAt?: number;
}

const SCOPES: Record<Scope, string> = {
  read: 'see sandboxes, output and runs',
  manage: 'create, change and delete sandboxes',
  exec: 'run commands and terminals',
  files: 'read and write files',
  call: 'call tools and automations',
  deploy: 'deploy workers',
  policy: "set workers' network policies",
  secrets: "set workers' secrets",
  operator: "see every project's usage",
};

export function Tokens(): VNode {
  const { api } = usePlace();
  const loaded = usePages<{ tokens: Token[] }>('/console/api/tokens?limit=20');
  const [issuing, setIssuing] = useState(false);
  const revoke = (token: Token) =>
    token.status === 'active' && (
      <Button
        small
        confirm={{ title: `Revoke ${token.name || token.id}?`, text: 'It is refused from its next request on.' }}
        action={() => api.json('DELETE', path`/console/api/tokens/${token.id}`).then(loaded.reload)}
      >
        Revoke
      </Button>
    );
  return (
    <Card title="Tokens" note="Programs, the CLI and MCP clients each need one. A token reaches this project alone.">
      <Await loaded={loaded}>
        {({ tokens }) =>
          tokens.length > 0 && (
            <Table
              rows={tokens}
              id={(token) => token.id}
              pages={loaded.pages}
              columns={[
                { title: 'Name', cell: (token) => token.name || <code>{token.id}</code> },
                { title: 'Status', cell: (token) => <Status value={token.status} /> },
                { title: 'Scopes', kind: 'wide', cell: (token) => token.scopes.join(', ') || 'all but operator' },
                {
                  title: 'Expires',
                  kind: 'wide',
                  cell: ({ expiresAt }) => (expiresAt ? <Time value={expiresAt} /> : 'never'),
                },
                { title: 'Actions', kind: 'actions', cell: revoke },
              ]}
            />
          )
        }
      </Await>
      <div class="row">
        <button class="primary" onClick={() => setIssuing(true)}>
          New token
        </button>
      </div>
      {issuing && <NewToken onIssued={loaded.reload} onClose={() => setIssuing(false)} />}
    </Card>
  );
}

function NewToken({ onIssued, onClose }: { onIssued: () => void; onClose: () => void }): VNode {
  const { api, me } = usePlace();
  const [token, setToken] = useState<string>();
  async function issue(values: FormData) {
    const lifetimeMs = Number(values.get('days')) * DAY || undefined;
    const wanted = { name: values.get('name'), scopes: values.getAll('scope'), lifetimeMs };
    setToken((await api.json<{ token: string }>('POST', '/console/api/tokens', wanted)).token);
    onIssued();
  }
  return (
    <Dialog title="New token" onClose={onClose}>
      {token ? (
        <>
          <p>Copy it now: it is not kept, and cannot be shown again. The last line points Vercel's SDKs here.</p>
          <Snippet text={`export GLOVEBOX_URL=${me.url}\nexport GLOVEBOX_TOKEN=${token}\neval "$(glovebox env)"`} />
          <div class="row end">
            <button onClick={onClose}>Done</button>
          </div>
        </>
      ) : (
        <Form submit="Create token" action={issue} onCancel={onClose}>
          <div class="columns">
            <Field label="Name">
              <input name="name" maxLength={200} placeholder="ci" />
            </Field>
            <Field label="Expires after">
              <select name="days">
                {[90, 1, 30, 365, 0].map((days) => (
                  <option value={days}>{days ? `${days} ${days > 1 ? 'days' : 'day'}` : 'Never'}</option>
                ))}
              </select>
            </Field>
          </div>
          <fieldset>
            <legend>Scopes</legend>
            {Object.entries(SCOPES).map(([scope, meaning]) => (
              <Check name="scope" value={scope} checked={scope !== 'operator'}>
                <b>{scope}</b> <span class="quiet">{meaning}</span>
              </Check>
            ))}
          </fieldset>
        </Form>
      )}
    </Dialog>
  );
}
