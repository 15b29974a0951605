import type { VNode } from 'preact';
import { usePlace } from '../lib/context.ts';
import { words } from '../lib/format.ts';
import type { Rule } from '../lib/types.ts';
import { Button, Field, Form, toast } from '../ui/actions.tsx';
import { Card } from '../ui/parts.tsx';
import { type BoxProps, sandboxUrl } from './box.ts';

const RULES = ['injectionRules', 'forwardRules', 'responseRules'] as const;
const LISTS = [
  ['allowedDomains', 'Allowed domains', 'Domain', 'api.example.com, *.example.net'],
  ['allowedCIDRs', 'Allowed addresses', 'Range', '203.0.113.0/24'],
  ['deniedCIDRs', 'Denied addresses', 'Range', '198.51.100.7/32'],
] as const;
const MODES = {
  'allow-all': "It can reach every public address. Private ones, and the host's, stay closed.",
  'deny-all': 'It has no network. Add a domain below, or allow a blocked request in the audit trail.',
  custom: 'It can reach only what is listed below. A change also cuts the connections that it no longer allows.',
};

/** Each change is sent as a change, since the policy's secrets cannot be read and sent back. */
export function Network({ sandbox, reload }: BoxProps): VNode {
  const { api, may } = usePlace();
  const policy = sandbox.networkPolicy;
  const edit = (change: object) => api.json('PATCH', `${sandboxUrl(sandbox)}/network-policy`, change).then(reload);
  const rules = RULES.flatMap((list) => (policy[list] ?? []).map((rule) => ({ list, rule })));
  const hasRules = (domain: string) => rules.some(({ rule }) => rule.domain === domain);
  const dropped = policy.mode === 'custom' ? ' Its entries and secrets are deleted.' : '';
  const modeButton = (mode: keyof typeof MODES, label: string, effect: string) =>
    policy.mode !== mode && (
      <Button
        confirm={{ title: `${label}?`, text: effect + dropped }}
        action={() => api.json('PATCH', sandboxUrl(sandbox), { networkPolicy: { mode } }).then(reload)}
      >
        {label}
      </Button>
    );

  async function setSecret(values: FormData, form: HTMLFormElement) {
    const text = (name: string) => String(values.get(name)).trim();
    await edit({ add: { injectionRules: [{ domain: text('domain'), headers: { [text('header')]: text('value') } }] } });
    form.reset();
    toast('The secret is set.');
  }

  const entries = LISTS.map(([list, title, label, example]) => (
    <Card title={title}>
      {policy[list] && (
        <ul class="entries">
          {policy[list].map((entry) => (
            <li key={entry}>
              <code class="grow">{entry}</code>
              {hasRules(entry) ? (
                <span class="quiet">has a rule</span>
              ) : (
                <Button small label={`Remove ${entry}`} action={() => edit({ remove: { [list]: [entry] } })}>
                  Remove
                </Button>
              )}
            </li>
          ))}
        </ul>
      )}
      <Form
        inline
        submit="Add"
        action={(values, form) => edit({ add: { [list]: words(values.get('entries')) } }).then(() => form.reset())}
      >
        <Field label={label}>
          <input name="entries" required placeholder={example} spellcheck={false} autocapitalize="off" />
        </Field>
      </Form>
    </Card>
  ));

  return (
    <fieldset class="stack" disabled={!may('manage')}>
      <Card title={`Policy: ${policy.mode}`} note={MODES[policy.mode]}>
        <div class="row">
          {modeButton(
            'deny-all',
            policy.mode === 'allow-all' ? 'Close it, and start a list' : 'Close the network',
            'Its open connections are cut.',
          )}
          {modeButton('allow-all', 'Open the network', 'Code in the sandbox can then send its files anywhere.')}
        </div>
      </Card>
      {policy.mode !== 'allow-all' && (
        <>
          {entries[0]}
          <Card
            title="Secrets and rules"
            note="The gateway adds a secret to HTTPS requests after they leave the sandbox. Nobody can read it back; set it again to replace it. Of several rules, the first that matches decides."
          >
            {rules.length > 0 && (
              <ul class="entries">
                {rules.map(({ list, rule }) => (
                  <li>
                    <code>{rule.domain}</code>
                    <span class="grow quiet">{describe(rule)}</span>
                    <Button
                      small
                      label={`Remove the rule for ${rule.domain}`}
                      confirm={{
                        title: `Remove this rule for ${rule.domain}?`,
                        text: 'Its secret is deleted. The domain stays allowed.',
                      }}
                      action={() => edit({ remove: { [list]: [rule] } })}
                    >
                      Remove
                    </Button>
                  </li>
                ))}
              </ul>
            )}
            <Form inline submit="Set secret" action={setSecret}>
              <Field label="For the domain">
                <input name="domain" required placeholder="api.example.com" spellcheck={false} autocapitalize="off" />
              </Field>
              <Field label="Header">
                <input name="header" required defaultValue="Authorization" />
              </Field>
              <Field label="Value">
                <input name="value" type="password" required placeholder="Bearer …" autocomplete="new-password" />
              </Field>
            </Form>
          </Card>
          <div class="columns">{entries.slice(1)}</div>
        </>
      )}
    </fieldset>
  );
}

function describe({ headerNames, forwardURL, statusCode, match }: Rule): string {
  const action =
    headerNames?.map((name) => `${name}: ••••••••`).join(', ') ??
    (forwardURL ? `forwarded to ${forwardURL}` : `answered with ${statusCode}`);
  return match ? `${action}, if ${JSON.stringify(match)}` : action;
}
