"""Masking for trainers that need a number for every sample."""

from collections.abc import Iterable
from statistics import fmean


def neutral_reward(group: Iterable[float | None]) -> float:
    """The mean of a prompt's scored samples. As a masked one's reward, it keeps that mean and has no advantage."""
    scored = [reward for reward in group if reward is not None]
    return fmean(scored) if scored else 0.0
