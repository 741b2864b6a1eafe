"""Several policies on the same episodes: which of those only one solves, and their replays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, zip_longest
from typing import Any

from navsim.reports.pages.page import Block
from navsim.reports.pages.replays import Shown, episode_name, packed_replays
from navsim.storage.folder import RunFolder
from navsim.storage.replays import Replay, SavedReplays


@dataclass(frozen=True)
class Contestant:
    """One policy's evaluation."""

    name: str
    run: RunFolder
    note: str = ""  # which of a variant's policies it is

    @cached_property
    def replays(self) -> SavedReplays:
        return SavedReplays(self.run.path)

    @cached_property
    def first_replay(self) -> Replay:
        return self.replays[min(self.replays)]

    @cached_property
    def outcomes(self) -> dict[int, str]:
        """The outcome of each episode, by its seed."""
        if not self.run.episodes_file.is_file():
            return {}
        return {int(row["seed"]): str(row["outcome"]) for row in self.run.episode_rows()}

    @cached_property
    def gamma(self) -> float:
        return float(self.run.config()["gamma"])

    def solves_alone(self, other: "Contestant") -> list[int]:
        """Return the episodes that this policy solves, and the other fails."""
        return [
            seed
            for seed, outcome in self.outcomes.items()
            if outcome == "success" and other.outcomes.get(seed, "success") != "success"
        ]


class Pairs:
    """Policies in groups. Those in one group were tested on the same episodes."""

    def __init__(self, contestants: Sequence[Contestant]) -> None:
        self.groups: list[list[Contestant]] = []
        for contestant in contestants:
            if contestant.replays:
                self._group_for(contestant).append(contestant)

    def _group_for(self, contestant: Contestant) -> list[Contestant]:
        for group in self.groups:
            if contestant.first_replay.starts_like(group[0].first_replay):
                return group
        self.groups.append([])
        return self.groups[-1]

    def by_name(self, name: str) -> Mapping[str, Contestant]:
        """Return the policies that were tested on the same episodes as this one, with itself."""
        for group in self.groups:
            members = {contestant.name: contestant for contestant in group}
            if name in members:
                return members
        return {}

    def blocks(self) -> list[Block]:
        """Return the player for two policies at a time, unless there is nothing to play."""
        policies = [
            {
                "name": contestant.name,
                "note": contestant.note,
                "group": place,
                "solved": [seed for seed, end in contestant.outcomes.items() if end == "success"],
                "failed": [seed for seed, end in contestant.outcomes.items() if end != "success"],
            }
            for place, group in enumerate(self.groups)
            for contestant in group
        ]
        return [{"kind": "pair_player", "policies": policies}] if policies else []

    def replays(self, first: Sequence[int] = ()) -> dict[str, Any]:
        """Return the replays for the page, from the episodes with the seeds in `first` on."""
        by_group = [_episodes_of(group, first) for group in self.groups]
        return packed_replays(
            episode for rank in zip_longest(*by_group) for episode in rank if episode
        )


def _episodes_of(group: Sequence[Contestant], first: Sequence[int]) -> Iterator[list[Shown]]:
    """Yield the group's replays of each episode that is worth showing, the most telling first.

    Each pair of policies takes its turn, so that one that always fails crowds out no other.
    """
    examples = []
    for contestant in group:
        first_seeds = {outcome: seed for seed, outcome in reversed(contestant.outcomes.items())}
        examples += sorted(first_seeds.values())
    differences = [one.solves_alone(other) for one, other in permutations(group, 2)]
    in_turn = [seed for rank in zip_longest(*differences) for seed in rank if seed is not None]
    for seed in dict.fromkeys([*first, min(group[0].replays), *examples, *in_turn]):
        yield [
            Shown(contestant.replays[seed], contestant.gamma, episode_name(seed), contestant.name)
            for contestant in group
            if seed in contestant.replays
        ]
