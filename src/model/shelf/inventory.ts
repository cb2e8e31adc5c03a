import { statSync } from "node:fs";
import { messageOf } from "../../base/errors.js";
import type { Hardware } from "../hardware.js";
import { fits, readCards } from "./cards.js";
import type { About, Shelf } from "./shelf.js";

export interface Entry extends About {
  id: string;
  /** `available`: it has a card, and can be pulled. `unpinned`: a file with no recorded hash. */
  state: "installed" | "unpinned" | "damaged" | "available";
  default: boolean;
  bytes: number;
  sha256?: string;
  base?: string;
  source?: string;
  problem?: string;
  /** For a card: whether this machine has what it asks for. */
  fits?: boolean;
}

function shelved(shelf: Shelf, id: string): Omit<Entry, "id" | "default"> {
  try {
    const record = shelf.record(id);
    const bytes = shelf.paths(id).reduce((sum, path) => sum + statSync(path).size, 0);
    if (!record) return { state: "unpinned", bytes };
    const { licence, origin, provenance } = { ...record.card, ...record };
    const recorded = record.files.reduce((sum, file) => sum + (file.bytes ?? bytes), 0);
    const state = bytes === recorded ? "installed" : "damaged";
    return {
      state,
      bytes,
      sha256: record.sha256,
      base: record.base?.id,
      source: record.source,
      licence,
      origin,
      provenance,
    };
  } catch (error) {
    return { state: "damaged", bytes: 0, problem: messageOf(error) };
  }
}

/** The models on the shelf, and then those that can be pulled. It hashes nothing. */
export function inventory(shelf: Shelf, hardware: Hardware): Entry[] {
  const cards = readCards();
  const chosen = shelf.defaultId();
  const here = shelf.ids().map((id): Entry => {
    const entry = shelved(shelf, id);
    const card = entry.source ? undefined : cards.find((each) => each.id === id);
    return { id, default: id === chosen, ...entry, origin: entry.origin ?? card?.origin };
  });
  const elsewhere = cards
    .filter(({ id }) => !shelf.has(id))
    .map((card): Entry => {
      const { id, licence, origin, provenance } = card;
      const bytes = Math.round(card.downloadGiB * 2 ** 30);
      return {
        id,
        default: false,
        state: "available",
        bytes,
        licence,
        origin,
        provenance,
        source: card.repository,
        fits: fits(card, hardware),
      };
    });
  return [...here, ...elsewhere];
}
