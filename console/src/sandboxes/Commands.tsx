import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../lib/api.ts';
import { usePlace } from '../lib/context.ts';
import { duration, visible } from '../lib/format.ts';
import { LIVE, useGet, useTask } from '../lib/hooks.ts';
import type { Command, Session } from '../lib/types.ts';
import { Button, Field, Form } from '../ui/actions.tsx';
import { Log, useTail } from '../ui/Log.tsx';
import { Await, Empty, Problem, Status, Time } from '../ui/parts.tsx';
import { type BoxProps, isRunning, sessionUrl } from './box.ts';

const SHOWN = 100;
const SIGTERM = 15;
const SIGKILL = 9;

const lineOf = ({ name, args }: Command) =>
  visible(
    (name === 'sh' && args.length === 2 && args[0] === '-c' ? String(args[1]) : [name, ...args].join(' ')).slice(
      0,
      2000,
    ),
  );
const statusOf = ({ exitCode }: Command) => <Status value={exitCode === null ? 'running' : `exit ${exitCode}`} />;

export function Commands({ sandbox, session }: BoxProps): VNode {
  const { api, may } = usePlace();
  const [earlier, setEarlier] = useState('');
  const [chosen, setChosen] = useState('');
  const sessions =
    useGet<{ sessions: Session[] }>(path`/v2/sandboxes/sessions?limit=100&name=${sandbox.name}`, 5 * LIVE).data
      ?.sessions ?? [];
  const url = `${sessionUrl({ id: earlier || session.id })}/cmd`;
  const loaded = useGet<{ commands: Command[] }>(`${url}?latest=${SHOWN}`, LIVE);

  async function run(values: FormData, form: HTMLFormElement) {
    const wanted = { command: 'sh', args: ['-c', values.get('line')] };
    setChosen((await api.json<{ command: Command }>('POST', `${sessionUrl(session)}/cmd`, wanted)).command.id);
    setEarlier('');
    form.reset();
    loaded.reload();
  }

  function history({ commands }: { commands: Command[] }): VNode {
    const current = commands.find((command) => command.id === chosen) ?? commands.at(-1);
    return !current ? (
      <Empty title="No commands in this session">
        <p>Those that you run above appear here with their output, and so do those of the SDKs and the CLI.</p>
      </Empty>
    ) : (
      <div class="split">
        <ul class="choices" aria-label={`The last ${SHOWN} commands`}>
          {commands.toReversed().map((command) => (
            <li key={command.id}>
              <button aria-current={command === current} onClick={() => setChosen(command.id)}>
                <code>{lineOf(command)}</code>
                <small>
                  {statusOf(command)} <Time value={command.startedAt} />
                </small>
              </button>
            </li>
          ))}
        </ul>
        <Output key={current.id} command={current} url={url + path`/${current.id}`} onEnd={loaded.reload} />
      </div>
    );
  }

  return (
    <>
      <Form inline submit="Run" action={run} disabled={!isRunning(sandbox) || !may('exec')}>
        <Field label="Command, for sh">
          <input name="line" class="code" required spellcheck={false} autocapitalize="off" placeholder="npm test" />
        </Field>
      </Form>
      {sessions.length > 1 && (
        <div class="row">
          <select aria-label="Session" value={earlier} onChange={(event) => setEarlier(event.currentTarget.value)}>
            {sessions.map(({ id, createdAt }) => (
              <option value={id === session.id ? '' : id}>
                {id === session.id ? 'The latest session' : `Session of ${new Date(createdAt).toLocaleString()}`}
              </option>
            ))}
          </select>
        </div>
      )}
      <Await loaded={loaded}>{history}</Await>
    </>
  );
}

function Output({ command, url, onEnd }: { command: Command; url: string; onEnd: () => void }): VNode {
  const { api, may } = usePlace();
  const tail = useTail();
  const [signal, setSignal] = useState(SIGTERM);
  const error = useTask(async (stop) => {
    for await (const records of api.records<{ stream: string; data: string }>('GET', `${url}/logs`, undefined, stop))
      records.forEach(({ stream, data }) => tail.add(data, stream === 'stderr'));
    onEnd();
  }, url);
  return (
    <div class="stack">
      <div class="row">
        <code class="grow">{lineOf(command)}</code>
        {command.exitCode === null ? (
          <Button
            small
            disabled={!may('exec')}
            action={() => api.json('POST', `${url}/kill`, { signal }).then(() => setSignal(SIGKILL))}
          >
            {signal === SIGTERM ? 'End it' : 'Kill it'}
          </Button>
        ) : (
          <span class="quiet">{duration(command.durationMs ?? 0)}</span>
        )}
      </div>
      <Problem text={error ?? command.notice} />
      <Log tail={tail} silence="No output." />
    </div>
  );
}
