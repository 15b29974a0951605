import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { usePlace } from '../lib/context.ts';
import { bytes } from '../lib/format.ts';
import { LIVE, useGet } from '../lib/hooks.ts';
import type { Box } from '../lib/types.ts';
import { Await, Empty, Heading, Status, Tabs, Time } from '../ui/parts.tsx';
import { SandboxAudit } from './Audit.tsx';
import { type BoxProps, imageOf, isRunning, networkOf, sandboxUrl, statusOf } from './box.ts';
import { Commands } from './Commands.tsx';
import { Files } from './Files.tsx';
import { Network } from './Network.tsx';
import { Overview } from './Overview.tsx';
import { Resume, SandboxActions } from './SandboxActions.tsx';
import { Snapshots } from './Snapshots.tsx';
import { Terminal } from './Terminal.tsx';

const SECTIONS: Record<string, (props: BoxProps) => VNode | null> = {
  overview: Overview,
  // The page keeps it, so that its shell outlives a look at another section.
  terminal: () => null,
  commands: Commands,
  files: Files,
  audit: SandboxAudit,
  network: Network,
  snapshots: Snapshots,
};

export function SandboxPage({ name, tab: asked = '' }: { name: string; tab?: string }): VNode {
  const { link } = usePlace();
  const loaded = useGet<Box>(sandboxUrl({ name }), LIVE);
  const [shellOf, setShellOf] = useState('');
  const tab = Object.hasOwn(SECTIONS, asked) ? asked : 'overview';
  const Section = SECTIONS[tab] ?? Overview;

  function page(box: Box): VNode {
    const { sandbox, session } = box;
    const running = isRunning(sandbox);
    if (tab === 'terminal' && running && shellOf !== session.id) setShellOf(session.id);
    const facts = [
      <Status value={statusOf(sandbox)} />,
      imageOf(sandbox),
      `${sandbox.vcpus} vCPU, ${bytes(sandbox.memory * 2 ** 20)}`,
      networkOf(sandbox.networkPolicy),
      sandbox.expiresAt && ['stops ', <Time value={sandbox.expiresAt} />],
      ...Object.entries(sandbox.tags).map(([key, value]) => <span class="tag">{`${key}:${value}`}</span>),
    ];
    return (
      <>
        <Heading title={name} note={facts.map((fact) => fact && <span>{fact}</span>)}>
          <SandboxActions
            sandbox={sandbox}
            onChange={loaded.reload}
            onDelete={() => (location.hash = link('sandboxes'))}
          />
        </Heading>
        {session.notice && <p class="notice">Last session: {session.notice}.</p>}
        <Tabs names={Object.keys(SECTIONS)} current={tab} link={(each) => link('sandboxes', name, each)} />
        {running && shellOf === session.id && (
          <Terminal key={session.id} session={session} shown={tab === 'terminal'} />
        )}
        {!running && ['terminal', 'files'].includes(tab) ? (
          <Empty title={`${name} is ${sandbox.status}`}>
            <p>
              {sandbox.currentSnapshotId
                ? 'Resume it, and its files are as it left them.'
                : 'It kept no files to resume from.'}
            </p>
            <Resume sandbox={sandbox} onChange={loaded.reload} />
          </Empty>
        ) : (
          <Section {...box} reload={loaded.reload} />
        )}
      </>
    );
  }
  return <Await loaded={loaded}>{page}</Await>;
}
