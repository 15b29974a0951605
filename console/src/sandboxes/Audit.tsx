import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { usePlace } from '../lib/context.ts';
import { clock, visible } from '../lib/format.ts';
import { LIVE, useLoad } from '../lib/hooks.ts';
import type { AuditRecord, Policy } from '../lib/types.ts';
import { Button } from '../ui/actions.tsx';
import { Empty, Problem, Status } from '../ui/parts.tsx';
import { type BoxProps, sandboxUrl } from './box.ts';

const KEPT = 2000;
const SHOWN = 200;
const FILTERS: Record<string, (record: AuditRecord) => boolean> = {
  Everything: () => true,
  Blocked: (record) => record.verdict === 'denied',
  Network: (record) => /lookup|connection|request|preview/.test(record.kind),
  'API calls': (record) => /lifecycle|command|file|policy/.test(record.kind),
};

export function SandboxAudit({ sandbox, reload }: BoxProps): VNode {
  const { api, may } = usePlace();
  function remedy(record: AuditRecord): ComponentChildren {
    const entry = entryThatAllows(record);
    if (!entry) return null;
    const [list, value] = entry;
    const policy = sandbox.networkPolicy;
    // An address with no domain beside it would let every name resolve.
    if (list === 'allowedCIDRs' && !policy.allowedDomains && !policy.allowedCIDRs) return null;
    return policy.mode === 'allow-all' || policy[list]?.includes(value) ? (
      <span class="quiet">allowed since</span>
    ) : (
      <Button
        small
        disabled={!may('manage')}
        done={`${value} is allowed.`}
        action={() =>
          api.json('PATCH', `${sandboxUrl(sandbox)}/network-policy`, { add: { [list]: [value] } }).then(reload)
        }
      >
        Allow {value}
      </Button>
    );
  }
  return <Timeline url={`${sandboxUrl(sandbox)}/audit`} follow remedy={remedy} />;
}

/** The guest chose the name, so only a plain one will do: a star in it would allow far more than was blocked. */
function entryThatAllows({
  verdict,
  rule,
  host,
  address,
}: AuditRecord): [keyof Policy & `allowed${string}`, string] | undefined {
  if (verdict !== 'denied' || !/^(deny-all|no allowed (domain|subnet))$/.test(rule)) return undefined;
  if (host && rule !== 'no allowed subnet') return /^[a-z\d_.-]+$/.test(host) ? ['allowedDomains', host] : undefined;
  return address ? ['allowedCIDRs', `${address}/32`] : undefined;
}

interface Props {
  url: string;
  follow?: boolean;
  remedy?: (record: AuditRecord) => ComponentChildren;
}

export function Timeline({ url, follow = false, remedy }: Props): VNode {
  const { api } = usePlace();
  const [filter, setFilter] = useState('Everything');
  const [shown, setShown] = useState(SHOWN);
  const [held, setHeld] = useState<AuditRecord[]>();
  const read = useMemo(() => ({ after: 0, kept: [] as AuditRecord[] }), [url, filter]);
  async function readOn(signal: AbortSignal) {
    for await (const batch of api.records<AuditRecord>('GET', `${url}?after=${read.after}`, undefined, signal)) {
      read.after = batch.at(-1)?.seq ?? read.after;
      read.kept = [...read.kept, ...batch.filter(FILTERS[filter] ?? Boolean)].slice(-KEPT);
    }
    return read.kept;
  }
  const { data: records, error } = useLoad(readOn, url + filter, follow ? LIVE : undefined);
  const entries = merged(held ?? records ?? []);

  return (
    <>
      <div class="row tight" role="group" aria-label="Show">
        {Object.keys(FILTERS).map((name) => (
          <button class="small" aria-pressed={name === filter} onClick={() => setFilter(name)}>
            {name}
          </button>
        ))}
      </div>
      <Problem text={error} />
      {records?.length === 0 && (
        <Empty title="Nothing of this kind">
          <p>Each command, file transfer, look-up and connection is recorded here, with the rule that decided it.</p>
        </Empty>
      )}
      <ol class="timeline">
        {entries.slice(0, shown).map(({ record, count }) => (
          <li key={record.seq} class={record.verdict}>
            <time title={new Date(record.time).toLocaleString()}>{clock(record.time)}</time>
            <div class="grow">
              <div class="line">
                {' '}
                <b>{record.kind}</b>
                {record.verdict !== 'allowed' && (
                  <Status value={record.verdict === 'denied' ? 'blocked' : record.verdict} />
                )}
                <code>{visible(describe(record))}</code>
                {count > 1 && <span class="quiet">× {count}</span>}
              </div>
              <small>{/^(token |the server)/.test(record.rule) ? `By ${record.rule}` : `Rule: ${record.rule}`}</small>
            </div>
            {/* New records wait meanwhile, or a guest could move another host's button under the pointer. */}
            <span onPointerEnter={() => setHeld(records)} onPointerLeave={() => setHeld(undefined)}>
              {remedy?.(record)}
            </span>
          </li>
        ))}
      </ol>
      {entries.length > shown ? (
        <button onClick={() => setShown(shown + SHOWN)}>Show earlier</button>
      ) : (
        records?.length === KEPT && <p class="quiet">These are the last {KEPT} records; 'glovebox audit' prints all.</p>
      )}
    </>
  );
}

function describe({ kind, protocol, host, address, port, detail }: AuditRecord): string {
  const place = (host ?? address ?? '') + (port ? `:${port}` : '');
  return [kind !== 'lookup' && protocol, place, detail].filter(Boolean).join(' ');
}

/** Newest first, with each run of the same record as one. */
function merged(records: AuditRecord[]): { record: AuditRecord; count: number }[] {
  const sameness = (record: AuditRecord) => [record.kind, record.verdict, record.rule, describe(record)].join('\n');
  const entries: { record: AuditRecord; count: number }[] = [];
  for (const record of records) {
    const last = entries.at(-1);
    if (last && sameness(last.record) === sameness(record)) last.count++;
    else entries.push({ record, count: 1 });
  }
  return entries.reverse();
}
