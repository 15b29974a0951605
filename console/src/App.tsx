import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { SignIn } from './account/SignIn.tsx';
import { outside, SIGNED_OUT, signIn, wasSignedIn } from './lib/api.ts';
import { messageOf } from './lib/format.ts';
import { useWindowEvent } from './lib/hooks.ts';
import type { Me } from './lib/types.ts';
import { Shell } from './Shell.tsx';

const LINK = /^#sign-in=(\w+)/;

/** Signs in, and follows the address, which is #/TEAM/PROJECT/PAGE/… */
export function App(): VNode {
  const [state, setState] = useState<{ me?: Me; problem?: string }>();
  const [hash, setHash] = useState(location.hash);

  async function enter() {
    const code = LINK.exec(location.hash)?.[1];
    let problem: string | undefined;
    const note = (error: unknown) => void (problem ??= messageOf(error));
    if (code) {
      history.replaceState(null, '', location.pathname);
      setHash('');
      await signIn({ code }).catch(note);
    }
    const me = wasSignedIn() ? await outside.json<Me>('GET', '/console/api/me').catch(note) : undefined;
    setState({ me, problem });
  }

  useEffect(() => void enter(), []);
  useWindowEvent('hashchange', () => (LINK.test(location.hash) ? void enter() : setHash(location.hash)));
  useWindowEvent(SIGNED_OUT, () => setState({}));
  return (
    <>
      {state &&
        (state.me ? <Shell me={state.me} route={parts(hash)} /> : <SignIn problem={state.problem} onDone={enter} />)}
      <div id="toasts" role="status" />
    </>
  );
}

function parts(hash: string): string[] {
  try {
    return hash.split('/').slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}
