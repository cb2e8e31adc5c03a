import { statSync } from "node:fs";
import { messageOf } from "../../base/errors.js";
import type { Hardware } from "../hardware.js";
import { fits, readCards } from "./cards.js";
import type { ModelDetails, ModelStore } from "./model-store.js";

export interface ModelListing extends ModelDetails {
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

function listingOf(modelStore: ModelStore, id: string): Omit<ModelListing, "id" | "default"> {
  try {
    const record = modelStore.record(id);
    const bytes = modelStore.paths(id).reduce((sum, path) => sum + statSync(path).size, 0);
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

/** The models in the model store, and then those that can be pulled. It hashes nothing. */
export function inventory(modelStore: ModelStore, hardware: Hardware): ModelListing[] {
  const cards = readCards();
  const chosen = modelStore.defaultId();
  const here = modelStore.ids().map((id): ModelListing => {
    const entry = listingOf(modelStore, id);
    const card = entry.source ? undefined : cards.find((each) => each.id === id);
    return { id, default: id === chosen, ...entry, origin: entry.origin ?? card?.origin };
  });
  const elsewhere = cards
    .filter(({ id }) => !modelStore.has(id))
    .map((card): ModelListing => {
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
