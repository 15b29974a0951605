// A WebSocket server for short text frames, which runs among the hosts and in guests alike.
import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';

/** Sends the greeting, and then each message back. */
export function echoWebSocket(request: IncomingMessage, socket: Duplex, greeting: string): void {
  const accept = createHash('sha1')
    .update(`${request.headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`)
    .digest('base64');
  const frame = (opcode: number, payload: Uint8Array) =>
    Buffer.concat([Buffer.of(0x80 | opcode, payload.length), payload]);
  const head = `HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`;
  socket.write(Buffer.concat([Buffer.from(head), frame(1, Buffer.from(greeting))]));
  socket.on('error', () => socket.destroy());
  socket.on('data', (data: Buffer) => {
    const payload = data.subarray(6, 6 + (data[1] & 0x7f)).map((byte, i) => byte ^ data[2 + (i % 4)]);
    socket.write(frame(data[0] & 0xf, payload));
  });
}
