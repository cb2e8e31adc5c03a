import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { RequestQueue } from "../../dist/model/serving/queue.js";
import { chooseSlot, emptySlots } from "../../dist/model/serving/slots.js";
import { SEEDED } from "../support/files.js";

const NEVER = new AbortController().signal;
const tokensFrom = (first, length) => Array.from({ length }, (_, at) => first + at);
const hold = (slot, tokens, more) => Object.assign(slot, { tokens, promptLength: tokens.length, ...more });

test("the queue serves analysts first, each priority in order, and nobody who has left", async () => {
  const requests = fc.array(
    fc.record({ priority: fc.constantFrom("interactive", "background"), leaves: fc.boolean() }),
  );
  await fc.assert(
    fc.asyncProperty(requests, async (all) => {
      const queue = new RequestQueue(100);
      const served = [];
      let free = 0;
      const waits = all.map(({ priority, leaves }, at) => {
        const client = new AbortController();
        const [ticket] = queue.admit(priority, 1, { free: 0, total: 1 });
        const wait = ticket.waitForTurn(() => (free > 0 && free-- ? served.push(at) : undefined), client.signal);
        if (leaves) client.abort();
        return wait;
      });
      for (const _ of all) {
        free = 1;
        queue.advance(1);
      }
      await Promise.allSettled(waits);
      const staying = (wanted) =>
        all.flatMap(({ priority, leaves }, at) => (priority === wanted && !leaves ? [at] : []));
      assert.deepEqual(served, [...staying("interactive"), ...staying("background")]);
      assert.deepEqual(queue.waiting, { interactive: 0, background: 0 });
    }),
    SEEDED,
  );
});

test("the limit counts requests, and a full background queue does not turn analysts away", async () => {
  const queue = new RequestQueue(2);
  const slots = { free: 0, total: 1 };
  const [[first]] = [1, 3].map((choices) => queue.admit("background", choices, slots));
  assert.throws(() => queue.admit("background", 1, slots), { code: "queue_full", retrySeconds: 2 });
  assert.equal(await queue.admit("interactive", 1, slots)[0].waitForTurn(() => "slot", NEVER), "slot");
  first.discard();
  assert.equal(queue.admit("background", 1, slots).length, 1);
});

test("conversations that share a system prompt each return to their own slot, on any replica", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(3), { minLength: 8, maxLength: 30 }), fc.nat(300), (turns, shared) => {
      const replicas = [emptySlots(4), emptySlots(4)];
      const talks = [1, 2, 3, 4].map((each) => ({
        tokens: [...tokensFrom(0, shared), ...tokensFrom(1000 * each, 60)],
      }));
      for (const [usedAt, speaker] of turns.entries()) {
        const talk = talks[speaker];
        const slot = chooseSlot(replicas, talk.tokens);
        assert.equal(slot, talk.slot ?? (slot.tokens.length === 0 && slot));
        talk.slot = hold(slot, talk.tokens, { usedAt });
        talk.tokens = [...talk.tokens, ...tokensFrom(9000, 40)];
      }
    }),
    SEEDED,
  );
});

test("further attempts go where their prompt is, and other work to the idlest replica", () => {
  const replicas = [emptySlots(2), emptySlots(2)];
  const prompt = tokensFrom(0, 100);
  hold(replicas[1][0], prompt, { busy: true });
  assert.equal(chooseSlot(replicas, prompt), replicas[1][1]);
  assert.equal(chooseSlot(replicas, tokensFrom(500, 100)), replicas[0][0]);
  for (const slot of replicas.flat()) slot.busy = true;
  assert.equal(chooseSlot(replicas, prompt), undefined);
});

test("a new prompt sits next to a busy slot, unless that would cost a long conversation its cache", () => {
  const slots = emptySlots(8).map((slot, at) => hold(slot, tokensFrom(1000 * (at + 1), 100), { usedAt: at }));
  slots[7].busy = true;
  assert.equal(chooseSlot([slots], tokensFrom(0, 10)), slots[6]);
  hold(slots[6], tokensFrom(9000, 2000));
  assert.equal(chooseSlot([slots], tokensFrom(0, 10)), slots[0]);
});
