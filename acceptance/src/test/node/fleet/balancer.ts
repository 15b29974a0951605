// What an ingress does: each request goes to the next node whose /healthz is good, and none is tried again.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { pipeline } from 'node:stream';
import type { FleetNode } from './node.ts';

export const healthOf = (node: FleetNode) =>
  fetch(`http://${node.front}:7420/healthz`, { signal: AbortSignal.timeout(2000) }).then(
    async (reply) => (await reply.text(), reply.status),
    () => 0,
  );

export const balancer: { pinned?: FleetNode } = {};

export async function startBalancer(nodes: FleetNode[]): Promise<void> {
  const unwell = new Set<FleetNode>();
  let turn = 0;
  const next = () => {
    const well = nodes.filter((node) => node.process && !unwell.has(node));
    return { host: (balancer.pinned ?? well[turn++ % well.length] ?? nodes[0]).front, port: 7420 };
  };
  const probe = async (node: FleetNode) => ((await healthOf(node)) === 200 ? unwell.delete(node) : unwell.add(node));
  await Promise.all(nodes.map(probe));
  setInterval(() => nodes.forEach(probe), 1000).unref();

  const server = http.createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const { method, url: path, headers } = request;
    const onward = http.request({ ...next(), method, path, headers, agent: false }, (reply) => {
      response.writeHead(Number(reply.statusCode), reply.rawHeaders).flushHeaders();
      pipeline(reply, response, () => {});
    });
    onward.on('error', () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
    response.on('close', () => onward.destroy());
    request.pipe(onward);
  });
  server.on('upgrade', (request, socket) => {
    const onward = net.connect(next());
    const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    onward.write(`GET ${request.url} HTTP/1.1\r\n${headers.join('')}\r\n`);
    pipeline(socket, onward, socket, () => {});
  });
  server.on('connection', (socket) => socket.unref());
  await once(server.listen(7420, '127.0.0.1').unref(), 'listening');
}
