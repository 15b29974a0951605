import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

const KEPT_CHARACTERS = 200_000;
const KEPT_PIECES = 2000;
const PIECE_CHARACTERS = 4000;
const FRAME_MILLIS = 60;
// eslint-disable-next-line no-control-regex
const COLOURS = /\x1b\[[\d;?]*[a-zA-Z]/g;

interface Piece {
  text: string;
  stderr: boolean;
}

export interface Tail {
  pieces: Piece[];
  cut: boolean;
  add(text: string, stderr?: boolean): void;
  clear(): void;
}

/** The end of some output, however much of it there is. */
export function useTail(): Tail {
  const [, setFrame] = useState(0);
  const [tail] = useState<Tail>(() => {
    let characters = 0;
    let due = false;
    function draw() {
      due = false;
      setFrame((frame) => frame + 1);
    }
    return {
      pieces: [],
      cut: false,
      add(text, stderr = false) {
        const plain = text.replace(COLOURS, '');
        const last = this.pieces.at(-1);
        if (last?.stderr === stderr && last.text.length < PIECE_CHARACTERS) last.text += plain;
        else this.pieces.push({ text: plain, stderr });
        characters += plain.length;
        while (this.pieces.length > 1 && (characters > KEPT_CHARACTERS || this.pieces.length > KEPT_PIECES)) {
          characters -= this.pieces.shift()?.text.length ?? 0;
          this.cut = true;
        }
        if (!due) setTimeout(draw, FRAME_MILLIS);
        due = true;
      },
      clear() {
        Object.assign(this, { pieces: [], cut: false });
        characters = 0;
        draw();
      },
    };
  });
  return tail;
}

/** It follows the end until the reader scrolls away from it. */
export function Log({ tail, silence }: { tail: Tail; silence: string }): VNode {
  const element = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) element.current?.scrollTo({ top: element.current.scrollHeight });
  });
  return (
    <pre
      class="log"
      ref={element}
      role="log"
      aria-label="Output"
      tabIndex={0}
      onScroll={({ currentTarget: log }) =>
        (follows.current = log.scrollHeight - log.scrollTop - log.clientHeight < 24)
      }
    >
      {tail.cut && <i>Earlier output is left out here.{'\n'}</i>}
      {tail.pieces.length ? (
        tail.pieces.map(({ text, stderr }) => <span class={stderr ? 'stderr' : undefined}>{text}</span>)
      ) : (
        <i>{silence}</i>
      )}
    </pre>
  );
}
