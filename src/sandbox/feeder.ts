import type { Channel } from "./channel.js";
import type { FedOutcome, Feeder, FeedOptions } from "./sandbox.js";

// The format is described in appliance/driver/feeder.c.

const REPORT_BYTES = 32;
const HIT_BYTES = 8;
/** More than the feeder allows one input by the clock. */
const SECONDS_FOR_EACH = 20;

function readReports(reply: Buffer): FedOutcome[] {
  const outcomes: FedOutcome[] = [];
  let at = 0;
  const take = (length: number): Buffer => {
    at += length;
    return reply.subarray(at - length, at);
  };
  while (at < reply.length) {
    const report = take(REPORT_BYTES);
    const field = (index: number): number => report.readInt32LE(4 * index);
    const stdout = take(field(4));
    const stderr = take(field(5));
    outcomes.push({
      exitCode: field(0) < 0 ? null : field(0),
      signal: field(1) || null,
      stopped: field(2) ? "time" : null,
      wasStarted: field(3) !== 0,
      seconds: field(7) / 1e6,
      stdout,
      stderr,
      // A copy, since these bytes need not be aligned.
      hits: new Uint32Array(new Uint8Array(take(field(6) * HIT_BYTES)).buffer),
    });
  }
  return outcomes;
}

export class ChannelFeeder implements Feeder {
  constructor(
    private readonly channel: Channel,
    /** Rejects if the container is gone, which is our failure and not the command's. */
    private readonly checkContainer: () => Promise<unknown>,
  ) {}

  async run(inputs: Buffer[], { restart, milliseconds }: FeedOptions): Promise<FedOutcome[] | undefined> {
    if (inputs.length === 0) return [];
    const { channel } = this;
    const parts = inputs.flatMap((bytes) => [Buffer.from(`${bytes.length}\n`), bytes]);
    channel.write(Buffer.concat([Buffer.from(`${inputs.length} ${Number(restart)} ${milliseconds}\n`), ...parts]));
    const watchdog = setTimeout(() => channel.close(), (inputs.length + 1) * SECONDS_FOR_EACH * 1000);
    try {
      const length = await channel.readLine();
      const reply = length && /^\d+$/.test(length) ? await channel.read(Number(length)) : undefined;
      if (reply) return readReports(reply);
    } finally {
      clearTimeout(watchdog);
    }
    await this.checkContainer();
    return undefined;
  }

  async close(): Promise<void> {
    this.channel.write("end\n");
    const watchdog = setTimeout(() => this.channel.close(), SECONDS_FOR_EACH * 1000);
    // The feeder kills all of its user's processes as it ends, so the next one must not start before then.
    await this.channel.readLine();
    clearTimeout(watchdog);
    this.channel.close();
  }
}
