// What every host serves over HTTP.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import type http from 'node:http';
import type http2 from 'node:http2';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { brotliCompressSync, gzipSync } from 'node:zlib';

export type Request = http.IncomingMessage | http2.Http2ServerRequest;
export type Response = http.ServerResponse | http2.Http2ServerResponse;

/** What the streams that are open have sent, and how a test makes them send more. */
export const streams = { bytesSent: 0, senders: new Set<(text: string) => void>() };

export interface Asked {
  method: string;
  url: URL;
  headers: http.IncomingHttpHeaders;
  body: string;
}
export interface Answer {
  status?: number;
  headers?: http.OutgoingHttpHeaders;
  json?: unknown;
}

/** Hosts for which a test has a JSON service of its own. */
export const services = new Map<string, (asked: Asked) => Answer | Promise<Answer>>();

export function respond(request: Request, given: Response, directory: string): void {
  const response = given as http.ServerResponse;
  const url = new URL(`http://host${request.url}`);
  const { method = '', headers } = request;
  const service = services.get(String(headers.host ?? headers[':authority']));
  if (service) {
    void text(request).then(async (body) => {
      const answer = await service({ method, url, headers, body });
      response
        .writeHead(answer.status ?? 200, { 'content-type': 'application/json', ...answer.headers })
        .end(JSON.stringify(answer.json ?? {}));
    });
    return;
  }
  const echo = `you sent ${request.headers.authorization}\n`;
  request.on('error', () => response.destroy());
  switch (url.pathname) {
    case '/echo':
      response.writeHead(200, { 'x-echo': echo.trim(), 'content-length': echo.length }).end(echo);
      break;
    case '/echo-slowly':
      response.write(echo.slice(0, 25));
      setTimeout(() => response.end(echo.slice(25)), 200);
      break;
    case '/echo-gzip':
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(echo.repeat(20_000)));
      break;
    case '/echo-brotli':
      response.writeHead(200, { 'content-encoding': 'br' }).end(brotliCompressSync(echo));
      break;
    case '/cut':
      response.write('half', () => setTimeout(() => response.destroy(new Error('cut')), 100));
      break;
    case '/events': {
      const send = (text: string) => void response.write(`data: ${text}\n\n`);
      response.writeHead(200, { 'content-type': 'text/event-stream' }).on('close', () => streams.senders.delete(send));
      streams.senders.add(send);
      send('open');
      break;
    }
    case '/digest': {
      const hash = createHash('sha256');
      request.on('data', (chunk) => hash.update(chunk)).on('end', () => response.end(hash.digest('hex')));
      break;
    }
    case '/zeros':
      Readable.from(zeros(Number(url.searchParams.get('mebibytes'))), { objectMode: false }).pipe(response);
      break;
    case '/grpc.Chat/Talk':
      response.writeHead(200, { 'content-type': 'application/grpc' });
      response.addTrailers({ 'grpc-status': '0', 'grpc-message': echo.trim() });
      request.pipe(response);
      break;
    case '/repo/info/refs':
      response.end(`${'a'.repeat(40)}\trefs/heads/main\n`);
      break;
    case '/repo/HEAD':
      response.end('ref: refs/heads/main\n');
      break;
    case '/ms': {
      const version = { name: 'ms', version: '1.0.0', dist: { tarball: `https://registry.test/ms.tgz` } };
      response.end(JSON.stringify({ name: 'ms', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }));
      break;
    }
    case '/ms.tgz':
      createReadStream(join(directory, 'ms.tgz')).pipe(response);
      break;
    default:
      request.resume().on('end', () => response.end(`${request.method} ${request.url}\n`));
  }
}

function* zeros(mebibytes: number): Generator<Buffer> {
  for (let i = 0; i < mebibytes * 16; i++) {
    streams.bytesSent += 1 << 16;
    yield Buffer.alloc(1 << 16);
  }
}
