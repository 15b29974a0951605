import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { usePlace } from '../lib/context.ts';
import { bytes, DAY, duration, HOUR, money, number } from '../lib/format.ts';
import { useGet } from '../lib/hooks.ts';
import { Await, Card, Empty, Figures, Heading, Table } from '../ui/parts.tsx';
import { Plot } from '../ui/Plot.tsx';

type Amount =
  | 'activeCpuHours'
  | 'memoryGbHours'
  | 'creations'
  | 'ingressBytes'
  | 'egressBytes'
  | 'snapshotGbMonths'
  | 'driveGbMonths'
  | 'cost'
  | 'wallClockCost';
type Row = Record<Amount, number> & { team: string; project: string; day?: string; tag?: string; worker?: string };

interface Report {
  usage: Row[];
  prices: Record<string, number>;
}

const GIB = 2 ** 30;
const PERIOD = 30_000;
/** What each part of the cost is made of: an amount, its price, and how much of it that price is for. */
const PARTS: Record<string, [Amount, string, number][]> = {
  CPU: [['activeCpuHours', 'active-cpu-hour', 1]],
  Memory: [['memoryGbHours', 'memory-gb-hour', 1]],
  Creations: [['creations', 'million-creations', 1e6]],
  Transfer: [
    ['ingressBytes', 'ingress-gb', GIB],
    ['egressBytes', 'egress-gb', GIB],
  ],
  Storage: [
    ['snapshotGbMonths', 'snapshot-gb-month', 1],
    ['driveGbMonths', 'drive-gb-month', 1],
  ],
};

const sum = (rows: Row[], amount: Amount) => rows.reduce((total, row) => total + row[amount], 0);
const projectOf = (row: Row) => `${row.team}/${row.project}`;

export function Usage(): VNode {
  const { api, may, link } = usePlace();
  const [span, setSpan] = useState(30);
  const [by, setBy] = useState<'tag' | 'worker'>('tag');
  const [everyProject, setEveryProject] = useState(false);
  const days = Array.from({ length: span }, (_, i) =>
    new Date(Date.now() - (span - 1 - i) * DAY).toISOString().slice(0, 10),
  );
  const daily = useGet<Report>(`/v1/usage?by=day&from=${days[0]}`, PERIOD);
  const grouped = useGet<Report>(`/v1/usage?by=${everyProject ? 'project' : by}&from=${days[0]}`, PERIOD);
  const shown = (report: Report) => report.usage.filter((row) => everyProject || projectOf(row) === api.project);

  function overTime(report: Report): VNode {
    const rows = shown(report);
    const cost = (day: string, parts: [Amount, string, number][]) => {
      const ofDay = rows.filter((row) => row.day === day);
      return parts.reduce(
        (total, [amount, price, per]) => total + (sum(ofDay, amount) / per) * (report.prices[price] ?? 0),
        0,
      );
    };
    return (
      <>
        <Figures
          items={{
            Cost: money(sum(rows, 'cost')),
            'If billed by the clock': money(sum(rows, 'wallClockCost')),
            'Active CPU': duration(sum(rows, 'activeCpuHours') * HOUR),
            Creations: number(sum(rows, 'creations')),
            Transfer: bytes(sum(rows, 'ingressBytes') + sum(rows, 'egressBytes')),
          }}
        />
        <Card title="Cost by day">
          <Plot
            along={days.map((day) => day.slice(5))}
            series={Object.fromEntries(
              Object.entries(PARTS).map(([name, parts]) => [name, days.map((day) => cost(day, parts))]),
            )}
            format={number}
            summary={`The cost of each of the last ${span} days, which is ${money(sum(rows, 'cost'))} in all`}
          />
        </Card>
      </>
    );
  }

  const breakdown = (report: Report) => (
    <Table
      rows={shown(report).toSorted((a, b) => b.cost - a.cost)}
      id={(row) => `${projectOf(row)} ${row[by]}`}
      columns={[
        {
          title: everyProject ? 'Project' : by === 'tag' ? 'Tag' : 'Worker',
          cell: (row) => (everyProject ? projectOf(row) : row[by] || <i>no {by}</i>),
        },
        { title: 'Active CPU', kind: 'number', cell: (row) => duration(row.activeCpuHours * HOUR) },
        { title: 'Memory GB-hours', kind: 'wide number', cell: (row) => number(row.memoryGbHours) },
        { title: 'Creations', kind: 'wide number', cell: (row) => number(row.creations) },
        { title: 'Cost', kind: 'number', cell: (row) => money(row.cost) },
      ]}
    />
  );

  return (
    <>
      <Heading
        title="Usage"
        note="Metered outside the guest. Days are in UTC, and costs in the currency of the server's price sheet"
      >
        <select
          aria-label="Breakdown"
          onChange={({ currentTarget: { value } }) => {
            setEveryProject(value === 'project');
            setBy(value === 'worker' ? value : 'tag');
          }}
        >
          <option value="tag">By tag</option>
          <option value="worker">By worker</option>
          {may('operator') && <option value="project">Every project</option>}
        </select>
        <select aria-label="Period" value={span} onChange={(event) => setSpan(Number(event.currentTarget.value))}>
          {[7, 30, 90, 365].map((count) => (
            <option value={count}>Last {count} days</option>
          ))}
        </select>
      </Heading>
      <Await loaded={daily}>
        {(report) =>
          shown(report).length ? (
            [overTime(report), <Await loaded={grouped}>{breakdown}</Await>]
          ) : (
            <Empty title="Nothing was used in these days">
              <p>
                <a href={link('sandboxes')}>Create a sandbox</a>, and give it tags to see what each job costs.
              </p>
            </Empty>
          )
        }
      </Await>
    </>
  );
}
