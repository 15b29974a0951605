// A small internet, in a network namespace that has no uplink: a resolver, and servers that note all that reaches them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import dgram from 'node:dgram';
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import tls from 'node:tls';
import { type Request, type Response, respond } from './site.ts';
import { echoWebSocket } from './websocket.ts';

/** The first range is for documentation, and so counts as public. */
export const ADDRESS = {
  'ok.test': '203.0.113.1',
  'no.test': '203.0.113.2',
  'a.test': '203.0.113.3',
  'b.test': '203.0.113.4',
  'old.test': '203.0.113.5',
  'forged.test': '203.0.113.6',
  'proxy.test': '203.0.113.7',
  'registry.test': '203.0.113.8',
  'notok.test': '203.0.113.9',
  'weather.example': '203.0.113.10',
  'shop.example': '203.0.113.11',
  'chat.example': '203.0.113.12',
  'notion.com': '203.0.113.13',
  'host.test': '198.51.100.1',
  'private.test': '10.9.0.1',
  'link.test': '169.254.7.7',
  'loopback.test': '127.0.0.9',
} as const;
export const RESOLVER = '203.0.113.53';

export interface Seen {
  /** The host whose address it reached. */
  at: string;
  url?: string;
  method?: string;
  version?: string;
  headers?: http.IncomingHttpHeaders;
  closed?: boolean;
}

export const directory = mkdtempSync(join(tmpdir(), 'glovebox network, '));
export const authority = join(directory, 'ca.pem');
export const lookups: string[] = [];
export const connections: Seen[] = [];
export const requests: Seen[] = [];

const run = (program: string, args: string, input?: string) =>
  execFileSync(program, args.split(' '), { cwd: directory, encoding: 'utf8', input, stdio: 'pipe' });
const hostAt = (address = '') => Object.entries(ADDRESS).find(([, own]) => own === address)?.[0] ?? address;

function identity(): tls.SecureContextOptions {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2';
  const names = [
    ...Object.keys(ADDRESS).filter((name) => name !== 'forged.test'),
    '*.ok.test',
    '*.b.ok.test',
    'api.notion.com',
  ];
  run('openssl', `${request} -subj /CN=Lab -keyout ca.key -out ca.pem -addext keyUsage=critical,keyCertSign`);
  run(
    'openssl',
    `${request} -subj /CN=hosts -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key ` +
      `-addext basicConstraints=CA:FALSE -addext subjectAltName=${names.map((name) => `DNS:${name}`).join(',')}`,
  );
  return { key: readFileSync(join(directory, 'key.pem')), cert: readFileSync(join(directory, 'cert.pem')) };
}

/** A name beneath a host has that host's address, and a text record that is too long for one datagram. */
function resolve(query: Buffer): Buffer {
  const labels = [];
  let end = 12;
  for (; query[end] > 0; end += query[end] + 1) {
    labels.push(query.toString('latin1', end + 1, end + 1 + query[end]));
  }
  lookups.push(labels.join('.'));
  const address = ADDRESS[labels.slice(-2).join('.') as keyof typeof ADDRESS];
  const type = query.readUInt16BE(end + 1);
  const text = Buffer.from([200, ...Buffer.alloc(200, 'x')]);
  const data = !address
    ? null
    : type === 1
      ? Buffer.from(address.split('.').map(Number))
      : type === 16
        ? Buffer.concat([text, text, text])
        : null;
  const answer = data ? [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 0, data.length >> 8, data.length & 0xff, ...data] : [];
  return Buffer.from([
    query[0],
    query[1],
    0x81,
    address ? 0x80 : 0x83,
    0,
    1,
    0,
    data ? 1 : 0,
    0,
    0,
    0,
    0,
    ...query.subarray(12, end + 5),
    ...answer,
  ]);
}

async function listen(server: net.Server, port: number, address = '0.0.0.0'): Promise<void> {
  server.on('connection', (socket: net.Socket) => {
    const seen: Seen = { at: hostAt(socket.localAddress) };
    connections.push(seen);
    socket
      .unref()
      .on('error', () => socket.destroy())
      .on('close', () => (seen.closed = true));
  });
  await once(server.listen(port, address).unref(), 'listening');
}

function answerDatagrams(address: string, port: number, answer: (message: Buffer) => Buffer): void {
  const socket = dgram.createSocket('udp4').unref();
  socket.on('message', (message, from) => socket.send(answer(message), from.port, from.address)).bind(port, address);
}

function note(request: Request): Seen {
  const { url, method, httpVersion: version, headers } = request;
  const seen: Seen = { at: hostAt(request.socket.localAddress), url, method, version, headers };
  requests.push(seen);
  return seen;
}

export async function startHosts(): Promise<void> {
  assert.equal(run('ip', '-brief link show up'), '', 'these tests run only in a new network namespace');
  // Only one is an address of this machine's; the others are merely routed to it.
  run(
    'ip',
    '-batch -',
    [
      'link set lo up',
      `address add ${ADDRESS['host.test']}/32 dev lo`,
      ...['203.0.113.0/24', ADDRESS['private.test'], ADDRESS['link.test']].map(
        (range) => `route add local ${range} dev lo`,
      ),
      '',
    ].join('\n'),
  );

  const keys = identity();
  const serve = (request: Request, response: Response) => {
    const seen = note(request);
    response.on('close', () => (seen.closed = true));
    respond(request, response, directory);
  };
  const withSockets = <T extends net.Server>(server: T) =>
    server.on('upgrade', (request: http.IncomingMessage, socket: net.Socket) =>
      echoWebSocket(request, socket, `hello ${note(request).headers?.authorization}`),
    );
  const modern = withSockets(http2.createSecureServer({ ...keys, allowHTTP1: true }, serve));
  const old = https.createServer(keys, serve);
  await listen(withSockets(http.createServer(serve)), 80);
  await listen(
    net.createServer((socket) =>
      (socket.localAddress === ADDRESS['old.test'] ? old : modern).emit('connection', socket),
    ),
    443,
  );
  await listen(
    net.createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)),
    7,
  );
  await listen(
    net.createServer((socket) => socket.end('220 the server speaks first\n')),
    25,
  );
  const database = tls.createServer(keys, (socket) => socket.on('error', () => socket.destroy()).end('a database\n'));
  await listen(
    net.createServer((socket) =>
      socket.once('data', () => socket.write('S', () => database.emit('connection', socket))),
    ),
    5432,
  );

  answerDatagrams(RESOLVER, 53, resolve);
  for (const name of ['ok.test', 'private.test'] as const) {
    for (const port of [7, 443]) {
      answerDatagrams(ADDRESS[name], port, (message) => (connections.push({ at: name }), message));
    }
  }
}

/** A company's proxy, which notes what it is asked for. */
export async function startProxy(asked: string[]): Promise<void> {
  const proxy = http.createServer().on('connect', (request: http.IncomingMessage, socket: net.Socket) => {
    asked.push(`${request.url} ${atob(request.headers['proxy-authorization']?.slice('Basic '.length) ?? '')}`);
    const [host, port] = String(request.url).split(':');
    // It knows one name that the resolver does not.
    const address = net.isIP(host)
      ? host
      : ADDRESS[(host === 'outside.example' ? 'ok.test' : host) as keyof typeof ADDRESS];
    const onward = net.connect(Number(port), address, () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(onward).pipe(socket);
    });
    onward.unref().on('error', () => socket.destroy());
  });
  await listen(proxy, 3128, ADDRESS['private.test']);
}
