import { Duplex } from "node:stream";
import type { Channel } from "./channel.js";

// The frames are described in appliance/driver/relay.c.

const HEADER_BYTES = 8;
/**
 * A package manager sends only requests. A sender with more unread bytes than this is something else, and its
 * connection is closed.
 */
const MOST_UNREAD_BYTES = 2 ** 20;

function frame(number: number, bytes: Buffer): Buffer {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32BE(number, 0);
  header.writeUInt32BE(bytes.length, 4);
  return Buffer.concat([header, bytes]);
}

async function nextFrame(channel: Channel): Promise<{ number: number; bytes: Buffer } | undefined> {
  const header = await channel.read(HEADER_BYTES);
  const bytes = header && (await channel.read(header.readUInt32BE(4)));
  return bytes && { number: header.readUInt32BE(0), bytes };
}

function connectionOver(channel: Channel, number: number): Duplex {
  const send = (bytes: Buffer, done: () => void): void => channel.send(frame(number, bytes), done);
  return new Duplex({
    read: () => undefined,
    writev(chunks, done) {
      const bytes = Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer));
      if (bytes.length > 0) send(bytes, done);
      else done();
    },
    final: (done) => send(Buffer.alloc(0), done),
    destroy: (_, done) => send(Buffer.alloc(0), () => done(null)),
  });
}

async function forwardFrames(channel: Channel, accept: (connection: Duplex) => void): Promise<void> {
  const connections = new Map<number, Duplex>();
  for (let next = await nextFrame(channel); next; next = await nextFrame(channel)) {
    const { number, bytes } = next;
    let connection = connections.get(number);
    if (bytes.length === 0) {
      connection?.destroy();
      connections.delete(number);
      continue;
    }
    if (!connection) {
      connection = connectionOver(channel, number);
      connections.set(number, connection);
      accept(connection);
    }
    if (connection.readableLength > MOST_UNREAD_BYTES) connection.destroy();
    else connection.push(bytes);
  }
  for (const connection of connections.values()) connection.destroy();
}

/** Hands each connection of the relay on `channel` to `accept`. False if the relay did not start. */
export async function relayConnections(channel: Channel, accept: (connection: Duplex) => void): Promise<boolean> {
  if (!(await nextFrame(channel))) return false;
  void forwardFrames(channel, accept);
  return true;
}
