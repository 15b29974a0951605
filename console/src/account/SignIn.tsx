import type { VNode } from 'preact';
import { signIn } from '../lib/api.ts';
import { Field, Form } from '../ui/actions.tsx';
import { Problem, Snippet } from '../ui/parts.tsx';

export function SignIn({ problem, onDone }: { problem?: string; onDone: () => Promise<void> }): VNode {
  return (
    <main class="door card">
      <img src="/console/icon.svg" alt="" width="40" height="40" />
      <h1>Sign in to Glovebox</h1>
      <Problem text={problem} />
      <p>If you run this server, open the link that it printed when it started, or print another:</p>
      <Snippet text="glovebox console" />
      <Form submit="Sign in" action={(values) => signIn({ token: String(values.get('token')) }).then(onDone)}>
        <Field label="Or use an API token" hint="You will see its project, with its scopes.">
          <input name="token" type="password" required autocomplete="off" />
        </Field>
      </Form>
    </main>
  );
}
