import type { VNode } from 'preact';
import { usePlace } from '../lib/context.ts';
import { bytes, duration, number } from '../lib/format.ts';
import { LIVE, useGet } from '../lib/hooks.ts';
import { Button, Field, Form } from '../ui/actions.tsx';
import { Await, Card, Figures } from '../ui/parts.tsx';
import { Plot } from '../ui/Plot.tsx';
import { type BoxProps, isRunning, sandboxUrl, sessionUrl } from './box.ts';

interface Sample {
  time: number;
  cpuMillis: number;
  memoryBytes: number;
}

export function Overview(props: BoxProps): VNode {
  const { sandbox } = props;
  return (
    <>
      <Figures
        items={{
          'Active CPU': duration(sandbox.totalActiveCpuDurationMs),
          'Time running': duration(sandbox.totalDurationMs),
          Received: bytes(sandbox.totalIngressBytes),
          Sent: bytes(sandbox.totalEgressBytes),
        }}
      />
      {isRunning(sandbox) && <Load {...props} />}
      <Previews {...props} />
    </>
  );
}

function Load({ session }: BoxProps): VNode {
  const loaded = useGet<{ samples: Sample[] }>(`${sessionUrl(session)}/load`, LIVE);
  function charts({ samples }: { samples: Sample[] }): VNode {
    const times = samples.map((sample) => sample.time);
    const rates = samples.slice(1).map(({ time, cpuMillis }, i) => {
      const before = samples[i] ?? { time, cpuMillis };
      return (100 * Math.max(0, cpuMillis - before.cpuMillis)) / (time - before.time);
    });
    const cpu = [rates[0] ?? 0, ...rates];
    const memory = samples.map((sample) => sample.memoryBytes / 2 ** 20);
    const percent = (value: number) => `${number(value)}%`;
    const mebibytes = (value: number) => `${number(value)} MiB`;
    const [cpuNow, memoryNow] = [percent(Math.round(cpu.at(-1) ?? 0)), mebibytes(memory.at(-1) ?? 0)];
    return (
      <div class="columns">
        <Card title="CPU" note={`${cpuNow} of one core`}>
          <Plot
            along={times}
            series={{ CPU: cpu }}
            format={percent}
            top={100}
            summary={`CPU over time, now ${cpuNow}`}
          />
        </Card>
        <Card title="Memory" note={`${memoryNow}, with its kernel and cached files`}>
          <Plot
            along={times}
            series={{ Memory: memory }}
            format={mebibytes}
            summary={`Memory over time, now ${memoryNow}`}
          />
        </Card>
      </div>
    );
  }
  return (
    <Await loaded={loaded}>
      {(load) => (load.samples.length > 1 ? charts(load) : <p class="loading">Measuring…</p>)}
    </Await>
  );
}

function Previews({ sandbox, routes, reload }: BoxProps): VNode {
  const { api, may } = usePlace();
  const ports = routes.map((route) => route.port);
  const setPorts = (wanted: number[]) => api.json('PATCH', sandboxUrl(sandbox), { ports: wanted }).then(reload);
  return (
    <Card
      title="Previews"
      note="A port that you open gets an address of its own. Anyone who has its link can visit it."
    >
      {routes.length > 0 && (
        <ul class="entries">
          {routes.map(({ url, port, token }) => (
            <li key={port}>
              <b>{port}</b>
              <a
                class="grow"
                href={token ? `${url}/?glovebox_token=${token}` : url}
                target="_blank"
                rel="noopener noreferrer"
              >
                {url}
              </a>
              <Button
                small
                label={`Close port ${port}`}
                disabled={!may('manage')}
                action={() => setPorts(ports.filter((each) => each !== port))}
              >
                Close
              </Button>
            </li>
          ))}
        </ul>
      )}
      <Form
        inline
        submit="Open port"
        disabled={!may('manage')}
        action={(values, form) =>
          setPorts([...new Set([...ports, Number(values.get('port'))])]).then(() => form.reset())
        }
      >
        <Field label="Port">
          <input name="port" type="number" min={1} max={65535} placeholder="3000" required />
        </Field>
      </Form>
    </Card>
  );
}
