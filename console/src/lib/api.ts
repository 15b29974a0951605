// Requests to the server. ConsolePasses.java explains the cookie and the half that is kept here.
const HALF = 'glovebox.half';
export const SIGNED_OUT = 'glovebox-signed-out';

export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Percent-encodes each value, so that a name stays one part of the path. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

export interface Options {
  signal?: AbortSignal;
  headers?: Record<string, string>;
}

/** Bound to one project, so that a request which a page began cannot go to the next that is chosen. */
export class Api {
  readonly project: string;

  constructor(project: string) {
    this.project = project;
  }

  async send(method: string, url: string, body?: object, options: Options = {}): Promise<Response> {
    const reply = await fetch(url, {
      method,
      signal: options.signal,
      headers: {
        'X-Glovebox-Console': localStorage.getItem(HALF) ?? 'none',
        'X-Glovebox-Project': this.project,
        ...options.headers,
      },
      body: body instanceof Blob ? body : JSON.stringify(body),
    }).catch((error: unknown) => {
      throw options.signal?.aborted ? error : new Refusal(0, 'cannot reach the server');
    });
    if (reply.ok) return reply;
    const refusal = await reply.json().catch(() => undefined);
    if (reply.status === 401 && this.project) dispatchEvent(new Event(SIGNED_OUT));
    throw new Refusal(reply.status, refusal?.error?.message ?? `the server answered ${reply.status}`);
  }

  async json<T = unknown>(method: string, url: string, body?: object, options?: Options): Promise<T> {
    return (await this.send(method, url, body, options)).json();
  }

  /** The records of an NDJSON reply, in the batches in which they come. */
  async *records<T>(method: string, url: string, body: object | undefined, signal?: AbortSignal): AsyncGenerator<T[]> {
    const reply = await this.send(method, url, body, { signal, headers: { Accept: 'application/x-ndjson' } });
    let rest = '';
    for await (const text of texts(reply)) {
      const lines = (rest + text).split('\n');
      rest = lines.pop() ?? '';
      yield lines.filter(Boolean).map((line) => JSON.parse(line));
    }
  }
}

export async function* texts(reply: Response): AsyncGenerator<string> {
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let piece; (piece = await reader?.read()) && !piece.done;) yield piece.value;
}

export const outside = new Api('');

export async function signIn(proof: { code: string } | { token: string }): Promise<void> {
  localStorage.setItem(HALF, (await outside.json<{ half: string }>('POST', '/console/api/sign-in', proof)).half);
}

export async function signOut(): Promise<void> {
  await outside.json('POST', '/console/api/sign-out');
  localStorage.removeItem(HALF);
  dispatchEvent(new Event(SIGNED_OUT));
}

export const wasSignedIn = (): boolean => localStorage.getItem(HALF) !== null;
