import { useEffect, useRef, useState } from 'preact/hooks';
import { Refusal } from './api.ts';
import { usePlace } from './context.ts';
import { messageOf } from './format.ts';
import type { Paged } from './types.ts';

export const LIVE = 2000;

export interface Loaded<T> {
  data?: T;
  error?: string;
  reload(): void;
}

/** Loads it, and again after each period while the tab is in view. After a refusal the old data is dropped. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, key: string, period?: number): Loaded<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: string }>({ key });
  const [round, setRound] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    let timer: number;
    async function tick(first: boolean) {
      try {
        if (first || !document.hidden) {
          const data = await load(stop.signal);
          if (!stop.signal.aborted) setState({ key, data });
        }
      } catch (error) {
        const lasting = error instanceof Refusal && [403, 404].includes(error.status);
        if (!stop.signal.aborted)
          setState((old) => ({
            key,
            data: lasting || old.key !== key ? undefined : old.data,
            error: messageOf(error),
          }));
      }
      if (period && !stop.signal.aborted) timer = setTimeout(tick, period, false);
    }
    void tick(true);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, round, period]);
  return { ...(state.key === key ? state : {}), reload: () => setRound((count) => count + 1) };
}

export function useGet<T>(url: string, period?: number): Loaded<T> {
  const { api } = usePlace();
  return useLoad((signal) => api.json<T>('GET', url, undefined, { signal }), url, period);
}

export interface Pages {
  previous?: () => void;
  next?: () => void;
}

/** One page at a time, of a URL that has a query already. */
export function usePages<T>(url: string, period?: number): Loaded<T> & { pages: Pages } {
  const [trail, setTrail] = useState({ url, cursors: [] as string[] });
  const cursors = trail.url === url ? trail.cursors : [];
  const loaded = useGet<T & Paged>(`${url}&cursor=${encodeURIComponent(cursors.at(-1) ?? '')}`, period);
  const next = loaded.data?.pagination.next;
  return {
    ...loaded,
    pages: {
      previous: cursors.length ? () => setTrail({ url, cursors: cursors.slice(0, -1) }) : undefined,
      next: next ? () => setTrail({ url, cursors: [...cursors, next] }) : undefined,
    },
  };
}

/** Runs it until the key changes or the component goes, and returns why it failed, if it did. */
export function useTask(task: (signal: AbortSignal) => Promise<void>, key: string): string | undefined {
  const [error, setError] = useState<string>();
  useEffect(() => {
    const stop = new AbortController();
    setError(undefined);
    task(stop.signal).catch((cause: unknown) => stop.signal.aborted || setError(messageOf(cause)));
    return () => stop.abort();
  }, [key]);
  return error;
}

/** For keys that are pressed outside any field, terminal or dialog. It says whether it took the key. */
export function useKeys(handler: (key: string) => unknown): void {
  const latest = useRef(handler);
  latest.current = handler;
  useEffect(() => {
    function listen(event: KeyboardEvent) {
      const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
      const taken = typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
      if (!taken && latest.current(event.key)) event.preventDefault();
    }
    addEventListener('keydown', listen);
    return () => removeEventListener('keydown', listen);
  }, []);
}

export function useWindowEvent(name: string, listener: () => void): void {
  useEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, []);
}
