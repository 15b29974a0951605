import { FitAddon } from '@xterm/addon-fit';
import { Terminal as Screen } from '@xterm/xterm';
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { usePlace } from '../lib/context.ts';
import { useTask } from '../lib/hooks.ts';
import '../lib/styling.ts';
import type { Session } from '../lib/types.ts';
import { Problem } from '../ui/parts.tsx';
import { sessionUrl } from './box.ts';

const SHELL = ['-c', 'command -v bash >/dev/null && exec bash -l; exec sh -l'];
const PIECE_BYTES = 64 * 1024;
/** A browser's WebSocket cannot ask the server to wait, so what the screen is this far behind with is dropped. */
const MAX_BACKLOG_BYTES = 8 << 20;

export function Terminal({ session, shown }: { session: Session; shown: boolean }): VNode {
  const { api } = usePlace();
  const frame = useRef<HTMLDivElement>(null);
  const [attempt, setAttempt] = useState(0);
  const [ending, setEnding] = useState<string>();
  useEffect(() => void (shown && frame.current?.querySelector('textarea')?.focus()), [shown]);

  const error = useTask(async (signal) => {
    setEnding(undefined);
    const ticket = await api.json<{ url: string; token: string }>(
      'POST',
      `${sessionUrl(session)}/interactive`,
      {},
      { signal },
    );
    if (!frame.current || signal.aborted) return;
    const screen = open(frame.current, signal);
    const socket = new WebSocket(
      `${location.origin.replace('http', 'ws')}${new URL(ticket.url).pathname}?token=${ticket.token}`,
    );
    signal.addEventListener('abort', () => socket.close());
    connect(screen, socket, (reason) => signal.aborted || setEnding(reason));
  }, String(attempt));

  return (
    <div class="stack" hidden={!shown}>
      <Problem text={error} />
      <div class="terminal-frame">
        <div ref={frame} />
      </div>
      <div class="row">
        <span class="quiet grow">
          {ending ?? (
            <>
              What you type is not recorded. <kbd>Ctrl+M</kbd> leaves the terminal.
            </>
          )}
        </span>
        {(ending || error) && <button onClick={() => setAttempt(attempt + 1)}>New shell</button>}
      </div>
    </div>
  );
}

function open(frame: HTMLElement, signal: AbortSignal): Screen {
  const { fontFamily, color, backgroundColor } = getComputedStyle(frame);
  const screen = new Screen({
    fontFamily,
    fontSize: 13,
    cursorBlink: true,
    scrollback: 5000,
    theme: { foreground: color, background: backgroundColor },
    // A guest could label any address as any other.
    linkHandler: { activate: () => undefined },
  });
  const fit = new FitAddon();
  screen.loadAddon(fit);
  screen.attachCustomKeyEventHandler((event) => {
    const leaves = event.ctrlKey && event.key === 'm';
    if (leaves) document.querySelector<HTMLElement>('.tabs [aria-current]')?.focus();
    return !leaves;
  });
  screen.open(frame);
  fit.fit();
  screen.focus();
  const watcher = new ResizeObserver(() => frame.offsetParent && fit.fit());
  watcher.observe(frame);
  signal.addEventListener('abort', () => {
    watcher.disconnect();
    screen.dispose();
  });
  return screen;
}

function connect(screen: Screen, socket: WebSocket, onEnd: (reason: string) => void): void {
  let reason = 'The connection was lost.';
  let backlog = 0;
  const send = (message: object) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
  socket.binaryType = 'arraybuffer';
  socket.onopen = () => {
    send({ type: 'start', command: 'sh', args: SHELL, cols: screen.cols, rows: screen.rows });
    screen.onResize(({ cols, rows }) => send({ type: 'resize', cols, rows }));
    screen.onData((text) => {
      const typed = new TextEncoder().encode(text);
      for (let at = 0; at < typed.length && socket.readyState === WebSocket.OPEN; at += PIECE_BYTES)
        socket.send(typed.subarray(at, at + PIECE_BYTES));
    });
  };
  socket.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => {
    if (typeof data === 'string') {
      const { code, error } = JSON.parse(data);
      reason = error ?? `The shell ended with code ${code}.`;
    } else if (backlog < MAX_BACKLOG_BYTES) {
      backlog += data.byteLength;
      screen.write(new Uint8Array(data), () => (backlog -= data.byteLength));
    }
  };
  socket.onclose = () => onEnd(reason);
}
