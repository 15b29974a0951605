import { path } from '../lib/api.ts';
import type { Box, Policy, Sandbox } from '../lib/types.ts';

/** What each section of a sandbox's page is given. */
export interface BoxProps extends Box {
  reload: () => void;
}

export const sandboxUrl = (sandbox: { name: string }): string => path`/v2/sandboxes/${sandbox.name}`;
export const sessionUrl = (session: { id: string }): string => path`/v2/sandboxes/sessions/${session.id}`;

export const isRunning = (sandbox: Sandbox): boolean => sandbox.status === 'running';
export const statusOf = (sandbox: Sandbox): string => (sandbox.paused ? 'paused' : sandbox.status);
export const imageOf = (sandbox: Sandbox): string =>
  (sandbox.image ?? sandbox.runtime ?? '').replace(/^vercel\/sandbox\//, '');

export function networkOf({ mode, allowedDomains = [], allowedCIDRs = [] }: Policy): string {
  if (mode !== 'custom') return mode === 'allow-all' ? 'open network' : 'no network';
  const count = allowedDomains.length + allowedCIDRs.length;
  return `${count} ${count === 1 ? 'destination' : 'destinations'}`;
}
