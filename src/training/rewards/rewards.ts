import pLimit, { type LimitFunction } from "p-limit";
import type { SuiteName } from "../../eval/shapes.js";
import type { EvalContext, SuiteTask } from "../../eval/suite.js";
import { Environments } from "./environments.js";
import { Episodes } from "./episodes.js";
import type { EpisodeRules } from "./remote-attempt.js";
import { Scorer } from "./scorer.js";

export interface RewardSetting {
  suite: SuiteName;
  items: SuiteTask[];
  evalContext: EvalContext;
  rules: EpisodeRules;
  /** Verifications that run at once, and as many steps. */
  parallel: number;
  idleSeconds: number;
  maxEpisodes: number;
  onFirstUse(item: SuiteTask): void;
}

/** One suite, offered to trainers. */
export interface Rewards {
  suite: SuiteName;
  environments: Environments;
  limit: LimitFunction;
  scorer: Scorer;
  episodes: Episodes;
}

export function openRewards(setting: RewardSetting): Rewards {
  const environments = new Environments(setting.items, setting);
  const limit = pLimit(setting.parallel);
  const parts = {
    environments,
    limit,
    scorer: new Scorer(environments, limit, setting.rules, setting.evalContext.signal),
  };
  // Steps have a limit of their own, so that an agent's slow command never holds up scoring.
  const episodes = new Episodes({ ...setting, ...parts, limit: pLimit(setting.parallel) });
  return { suite: setting.suite, ...parts, episodes };
}
