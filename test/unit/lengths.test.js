import assert from "node:assert/strict";
import { test } from "node:test";
import { crc32 } from "node:zlib";
import fc from "fast-check";
import { Random } from "../../dist/verifier/derive/random.js";
import { lengthFieldsOf } from "../../dist/verifier/search/length-fields.js";
import {
  evenResizer,
  lengthKeeper,
  resizer,
  withRecordChanged,
  withTrueLength,
} from "../../dist/verifier/search/lengths.js";
import { Sizes } from "../../dist/verifier/search/sizes.js";
import { SEEDED } from "../support/files.js";

const text = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part))).toString("latin1");
const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
const asn1 = (tag, body) =>
  text([tag], body.length < 128 ? [body.length] : [0x82, body.length >> 8, body.length & 255]) + body;
const chunk = (body) => text(uint32(body.length), "tEXt", body, uint32(crc32(`tEXt${body}`)));

/** What 100 guesses make of an input. */
const guesses = (change, data) =>
  Array.from({ length: 100 }, (_, seed) => change(data, lengthFieldsOf(data), new Random(7919 * seed + 1)));
const resizedTo = (size, data, makeResizer = resizer) => guesses(makeResizer, data).map((resize) => resize?.(size));

test("a counted part is resized with the lengths around it, in formats that the search does not know", () => {
  const record = (name) => text([0, 1, name.length & 255, name.length >> 8], name, [9, 0]);
  const cases = [
    [(body) => asn1(0x30, asn1(4, "\x01\x02\x03") + asn1(4, body)), 300],
    [(body) => text([0x89], "PNG") + chunk(body) + chunk(""), 300],
    [(body) => `${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`, 300],
    [(body) => `POST / HTTP/1.1\r\nContent-Length: ${body.length}\r\nHost: h\r\n\r\n${body}`, 300],
    [record, 300],
  ];
  for (const [write, size] of cases)
    assert.ok(resizedTo(size, write("k".repeat(20))).includes(write("k".repeat(size))), write("k"));
});

test("a length that counts itself gains a digit, and a false one is made true", () => {
  assert.ok(resizedTo(100, "12 name=kkk\n").some((each) => /^104 name=k+\n$/.test(each) && each.length === 104));
  assert.ok(withTrueLength("999999 name=kkk\n", { from: 0, to: 6 }).includes("12 name=kkk\n"));
});

test("several parts grow at once, and an edit inside a part is counted", () => {
  const pair = (size) => asn1(0x30, asn1(2, "\x01".repeat(size)) + asn1(2, "\x01".repeat(size)));
  assert.ok(resizedTo(200, pair(9), evenResizer).some((each) => each?.startsWith("\x30\x82\x01\x96\x02\x81\xc8")));
  const data = asn1(0x30, asn1(4, "some text"));
  const edited = data.replace("some", "some more");
  const kept = guesses((_, fields, random) => lengthKeeper(data, fields, edited, random)(edited), data);
  assert.ok(kept.filter((each) => each === asn1(0x30, asn1(4, "some more text"))).length > 50);
});

test("the letters of a text inside binary data are not taken for lengths", () => {
  const data = text([0, 0, 44, 1], "abcdefghijklmnopqrstuvwxyz".repeat(12).slice(0, 300));
  assert.ok(lengthFieldsOf(data).length < 10);
});

test("any input gives only bytes", () => {
  const data = fc.oneof(
    fc.uint8Array({ max: 12, maxLength: 40 }).map(text),
    fc.uint8Array({ maxLength: 300 }).map(text),
    fc.string({ unit: fc.constantFrom("2", "10", "a", " ", "\n", "\r\n", ":", ",") }),
  );
  fc.assert(
    fc.property(data, fc.integer(), fc.nat(70_000), (input, seed, size) => {
      const given = [input, lengthFieldsOf(input), new Random(seed)];
      const cut = input.slice(0, size % 20);
      const made = [
        resizer(...given)?.(size),
        evenResizer(...given)?.(size),
        withRecordChanged(...given),
        lengthKeeper(input, given[1], cut, given[2])(cut),
      ];
      assert.doesNotMatch(made.join(""), /[^\0-\xff]|undefined|NaN/);
    }),
    { ...SEEDED, numRuns: 500 },
  );
});

test("the two sizes on either side of a limit are found, wherever it lies", () => {
  const input = { how: "repeated", make: (times) => ({ data: "k".repeat(times), how: "repeated", bytes: times }) };
  fc.assert(
    fc.property(fc.integer({ min: 8, max: 299 }), (limit) => {
      const sizes = new Sizes({ reproducer: "k", isOfSize: false }, [], new Random(1));
      for (let next = sizes.start(input, "rough", false); next; ) {
        const isRefused = next.bytes > limit;
        const seen = { effect: `${isRefused}`, isRefused, repeated: "", isWatched: false };
        sizes.learn(next.growing, { data: next.data, result: "accepted" }, seen);
        next = sizes.nextBetween(Infinity) ?? sizes.nextWaiting();
      }
      assert.deepEqual(
        sizes.atLimits.map(({ data }) => data.length),
        [limit, limit + 1],
      );
    }),
    SEEDED,
  );
});
