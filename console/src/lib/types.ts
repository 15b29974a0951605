// The parts of the API's replies that the console reads.
export type Scope = 'read' | 'manage' | 'exec' | 'files' | 'call' | 'deploy' | 'policy' | 'secrets' | 'operator';

export interface Me {
  operator: boolean;
  version: string;
  url: string;
  isolation: { name: string; boundary: string; trusted: boolean };
  projects: string[];
  scopes: Scope[];
}

export interface Rule {
  domain: string;
  match?: object;
  headerNames?: string[];
  forwardURL?: string;
  statusCode?: number;
}

export interface Policy {
  mode: 'allow-all' | 'deny-all' | 'custom';
  allowedDomains?: string[];
  allowedCIDRs?: string[];
  deniedCIDRs?: string[];
  injectionRules?: Rule[];
  forwardRules?: Rule[];
  responseRules?: Rule[];
}

export interface Sandbox {
  currentSessionId: string;
  name: string;
  status: string;
  paused: boolean;
  persistent: boolean;
  cwd: string;
  image?: string;
  runtime?: string;
  vcpus: number;
  memory: number;
  tags: Record<string, string>;
  networkPolicy: Policy;
  currentSnapshotId?: string;
  keepLastSnapshots?: { count: number };
  createdAt: number;
  expiresAt?: number;
  totalActiveCpuDurationMs: number;
  totalDurationMs: number;
  totalIngressBytes: number;
  totalEgressBytes: number;
}

export interface Session {
  id: string;
  createdAt: number;
  status: string;
  notice?: string;
}

export interface Box {
  sandbox: Sandbox;
  session: Session;
  routes: { url: string; port: number; token?: string }[];
}

export interface Command {
  id: string;
  name: string;
  args: string[];
  startedAt: number;
  exitCode: number | null;
  durationMs?: number;
  notice?: string;
}

export interface Snapshot {
  id: string;
  parentId?: string;
  status: string;
  sizeBytes: number;
  createdAt: number;
  creationMethod: string;
}

export interface AuditRecord {
  seq: number;
  time: number;
  kind: string;
  verdict: string;
  rule: string;
  protocol?: string;
  host?: string;
  address?: string;
  port?: number;
  detail?: string;
}

export interface Worker {
  name: string;
  version: number | null;
  updatedAt: string;
  versions?: { version: number; runId: string; createdAt: string }[];
}

export interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  enum?: unknown[];
  anyOf?: Schema[];
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: unknown;
  minLength?: number;
}

export interface Capability {
  key: string;
  kind: string;
  enabled: boolean;
  description: string;
  inputSchema?: Schema;
}

export interface Failure {
  code: string;
  message: string;
  fields?: { field: string; problem: string }[];
}

export interface Run {
  id: string;
  version: number | null;
  kind: string;
  key: string | null;
  status: string;
  startedAt: string;
  durationMs: number | null;
  error?: Failure | null;
}

export interface Paged {
  pagination: { next: string | null };
}
