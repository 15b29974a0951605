import type { VNode } from 'preact';
import { usePlace } from '../lib/context.ts';
import { Card, Heading } from '../ui/parts.tsx';
import { Plan } from './Plan.tsx';
import { Tokens } from './Tokens.tsx';

export function Access(): VNode {
  const { me, api } = usePlace();
  return (
    <>
      <Heading title="Access" note={`Who may use ${api.project}, and how much`} />
      {me.operator ? (
        <Tokens />
      ) : (
        <Card title="Your token">
          <p>It has the scopes {me.scopes.join(', ')}. Only the operator can issue tokens or change the plan.</p>
        </Card>
      )}
      <Plan />
    </>
  );
}
