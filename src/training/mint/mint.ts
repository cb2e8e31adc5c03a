import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Advisory } from "../../advisories/advisory.js";
import { isFault } from "../../base/errors.js";
import type { Tree } from "../../base/tree.js";
import type { History } from "../../cases/work/histories.js";
import { ToolFailure } from "../../ecosystems/ecosystem.js";
import type { ProjectHost } from "../../projects/runtime.js";
import { withRepository } from "../../proofs/gather.js";
import type { FlawProof } from "../../proofs/shapes.js";
import type { Task } from "../../task/task.js";
import { type AdmitOptions, admit } from "../admit.js";
import { Dropped } from "../dropped.js";
import { Unmintable } from "./recipe.js";
import { fileHolding } from "./secrets.js";
import { taskFiles, taskIdOf } from "./task-files.js";

export interface Minting extends AdmitOptions {
  host: ProjectHost;
  out: string;
}

export type Minted = { folder: string } | { reason: string };

async function trustedIn(open: History, { id }: Advisory): Promise<FlawProof[]> {
  const found = await open.proofs();
  if (found instanceof ToolFailure) throw new Unmintable(found.message);
  const trusted = found.filter((proof) => proof.trusted);
  if (trusted.length > 0) return trusted;
  throw new Unmintable(
    found.length > 0
      ? `no proof is trusted; read them with \`cofferdam proof list ${id}\`, and confirm one`
      : "upstream's history has no test that fails before the fix and passes after it",
  );
}

async function filesFor(open: History, advisory: Advisory, { host, releases }: Minting): Promise<Tree> {
  const { history } = open;
  const proofs = await trustedIn(open, advisory);
  const [, address, head] = /^(https:\S+) at (\w+)$/.exec(history.origin) ?? [];
  if (!address || !head) throw new Unmintable("its history was made from archives, which have no commits");
  const rig = await open.rig();
  if (rig instanceof ToolFailure) throw rig;
  return withRepository(host, address, async (repository) => {
    const whole = (await repository.commit(head)) ?? head;
    return taskFiles({ advisory, history, proofs, repository, head: whole, rig, releases });
  });
}

function refuseVisibleFix({ source, oracle }: Task): void {
  const holder = oracle.reference && fileHolding(source, oracle.reference);
  if (holder) throw new Unmintable(`the model could read the fix in ${holder}`);
}

/** Makes the task of one history. Its folder appears only once it has passed its check and its audit. */
export async function mint(open: History, advisory: Advisory, minting: Minting): Promise<Minted> {
  const folder = join(minting.out, taskIdOf(open.history, advisory));
  if (existsSync(folder)) return { folder };
  try {
    const files = await filesFor(open, advisory, minting).finally(() => open.close());
    minting.host.say("Checking and auditing the task");
    await admit(files, folder, minting, refuseVisibleFix);
    return { folder };
  } catch (error) {
    minting.signal.throwIfAborted();
    if (error instanceof Dropped) return { reason: `it ${error.message}. ${error.detail}` };
    const isOfLibrary = error instanceof Unmintable || error instanceof ToolFailure;
    if (isOfLibrary || isFault(error, "task_malformed", "download_failed", "program_failed"))
      return { reason: error.message };
    throw error;
  }
}
