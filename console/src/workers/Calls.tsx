// Tools and automations: what a person can call.
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { path } from '../lib/api.ts';
import { usePlace } from '../lib/context.ts';
import { duration } from '../lib/format.ts';
import { useGet } from '../lib/hooks.ts';
import type { Capability, Failure, Run, Schema } from '../lib/types.ts';
import { Form } from '../ui/actions.tsx';
import { Log, useTail } from '../ui/Log.tsx';
import { Await, Card, Empty, Problem, Snippet, Status } from '../ui/parts.tsx';
import { inputOf, SchemaFields } from './SchemaFields.tsx';
import type { WorkerProps } from './WorkerPage.tsx';

interface Outcome {
  run?: Run | null;
  result?: unknown;
  error?: Failure;
}

const SHOWN_CHARACTERS = 200_000;
/** Indenting can make deep JSON hundreds of times as long. */
const INDENTED_CHARACTERS = 20_000;

function show(result: unknown): string {
  const compact = JSON.stringify(result);
  const text = compact.length > INDENTED_CHARACTERS ? compact : JSON.stringify(result, null, 2);
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
}

function useCapabilities(url: string, kind: string) {
  const loaded = useGet<{ capabilities: Capability[] }>(`${url}/capabilities`);
  return { ...loaded, data: loaded.data?.capabilities.filter((each) => each.kind === kind) };
}

export function Tools(props: WorkerProps): VNode {
  const { link } = usePlace();
  function page(tools: Capability[]): VNode {
    const current = tools.find((tool) => tool.key === props.detail) ?? tools[0];
    return !current ? (
      <Empty title="This worker has no tools">
        <p>Declare one and deploy again. It gets a form here, and agents find it by MCP.</p>
        <Snippet text="worker.tool('greet', { title, description, schema, execute });" />
      </Empty>
    ) : (
      <div class="split">
        <ul class="choices" aria-label="Tools">
          {tools.map((tool) => (
            <li>
              <a href={link('workers', props.worker.name, 'tools', tool.key)} aria-current={tool === current}>
                <code>{tool.key}</code>
                <small>{tool.description}</small>
              </a>
            </li>
          ))}
        </ul>
        <Call key={current.key} {...props} capability={current} submit="Call" />
      </div>
    );
  }
  return <Await loaded={useCapabilities(props.url, 'tool')}>{page}</Await>;
}

export function Automations(props: WorkerProps): VNode {
  return (
    <Await loaded={useCapabilities(props.url, 'automation')}>
      {(all) =>
        all.length === 0 ? (
          <Empty title="This worker has no automations">
            <p>Declare one and deploy again. It gets a button here, and can be put on a schedule.</p>
            <Snippet text="worker.automation('post', { title, description, execute });" />
          </Empty>
        ) : (
          all.map((each) => <Call key={each.key} {...props} capability={each} submit={`Run ${each.key}`} />)
        )
      }
    </Await>
  );
}

function Call({ worker, url, capability, submit }: WorkerProps & { capability: Capability; submit: string }): VNode {
  const { api, link, may } = usePlace();
  const [outcome, setOutcome] = useState<Outcome>();
  const tail = useTail();
  const schema: Schema = capability.inputSchema ?? {};

  async function call(values: FormData) {
    const input = inputOf(schema, values) ?? {};
    setOutcome(undefined);
    tail.clear();
    const lines = api.records<Outcome & { log?: string }>('POST', url + path`/capabilities/${capability.key}/run`, {
      input,
    });
    for await (const batch of lines)
      batch.forEach((line) => (line.log === undefined ? setOutcome(line) : tail.add(line.log)));
  }

  const { run, error, result } = outcome ?? {};
  const text = useMemo(() => show(result ?? null), [outcome]);
  return (
    <Card title={capability.key} note={capability.enabled ? capability.description : 'It has been disabled.'}>
      <Form submit={submit} action={call} disabled={!capability.enabled || !may('call')}>
        <SchemaFields schema={schema} />
      </Form>
      {run && (
        <div class="row">
          <Status value={run.status} />
          <a href={link('workers', worker.name, 'runs', run.id)}>in {duration(run.durationMs ?? 0)}</a>
        </div>
      )}
      <Problem text={error?.message} />
      {outcome && !error && (result != null || capability.kind === 'tool') && (
        <pre class="result" role="group" aria-label="Result" tabIndex={0}>
          {text}
        </pre>
      )}
      {tail.pieces.length > 0 && <Log tail={tail} silence="" />}
    </Card>
  );
}
