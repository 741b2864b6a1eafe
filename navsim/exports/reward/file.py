"""Puts reward.py together, and refuses any term for which it would not give navsim's values."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from keyword import iskeyword
from string import Template
from typing import Any

import torch

from navsim.common.errors import ConfigError
from navsim.common.log import warn
from navsim.config.run_config import RunConfig
from navsim.env.types import Quantity
from navsim.exports.reward.binding import binding_for
from navsim.exports.reward.code import NotExportableError, tidy
from navsim.exports.reward.functions import Functions, quantities_in
from navsim.exports.reward.transitions import Transitions
from navsim.runs.build import task_env

TARGETS = {"torch": "torch", "isaaclab": "Isaac Lab", "mjlab": "mjlab"}
IMPORTS = {
    "isaaclab": "from isaaclab.managers import ManagerTermBase, RewardTermCfg  # noqa: E402\n"
    "from isaaclab.utils.configclass import configclass",
    "mjlab": "from mjlab.managers.manager_base import ManagerTermBase  # noqa: E402\n"
    "from mjlab.managers.reward_manager import RewardTermCfg",
}
STALE = """
            # Here mjlab's poses are one physics step old, and its rays one control step.
            self.env.sim.forward()"""
ENDINGS = {  # by whether success ends an episode
    True: """self.terminated = self.failure | self.success
        self.truncated = self.outcome["timeout"]""",
    False: """self.terminated = self.failure  # success is decided at the time limit
        self.truncated = self.outcome["timeout"] | self.success""",
}
OTHER = "other_failure"  # for a simulator's terminations that navsim has no name for


@dataclass(frozen=True)
class RewardFile:
    source: str
    transitions: dict[str, Any]
    to_write: list[str]  # the methods of its binding that the user must fill in


class RewardExporter:
    def __init__(self, cfg: RunConfig, target: str) -> None:
        self._cfg = cfg
        self._target = target
        self._played = Transitions.played(cfg)
        with task_env(cfg.replace(workers=1)) as env:
            still = env.null_transition()
            self._quantities = env.quantities
            self._derived = list(env.derived.quantities)
            self._absent = env.derived.may_be_absent
            self._outcomes = env.outcomes
        events = dict.fromkeys(self._played.events, still.success)
        self._functions = Functions(cfg, replace(still, events=events, may_be_absent=frozenset()))

    def file(self) -> RewardFile:
        sources = {}
        for name, entry in self._cfg.reward.entries.items():
            try:
                source = self._functions.of_term(name)
                self._check({name: source})
                sources[name] = source
            except NotExportableError as error:
                if entry.is_active:
                    raise ConfigError(
                        f"The term '{name}' cannot be exported: {error}. Write it as an "
                        "expression, or with torch's operations alone."
                    ) from None
                warn(f"The term '{name}', whose weight is 0, is left out: {error}.")
        if not sources:
            raise ConfigError("No term is left to export. Give the reward one with a weight.")
        if self._cfg.settings.curriculum:
            warn("Curricula are not exported. The file has the reward of their last stage.")
        if self._cfg.settings.require:
            warn(
                "The costs that `require` adds are not exported. `navsim tune` finds fixed weights."
            )
        idle = [name for name in sources if not self._played.terms[name].any()]
        if idle:
            warn(
                f"The self-check says little of {', '.join(idle)}: 0 in every recorded transition."
            )
        source, given, remembered = self._pure(sources)
        recorded = self._played.to_json([*given, *remembered], sources) | self._settings(sources)
        recorded["after"] = {name: recorded["after"][name] for name in given}
        if self._target == "torch":
            return RewardFile(source, recorded, [])
        more, to_write = self._simulator(
            sources, given, remembered, source.partition("\nTERMS =")[0]
        )
        return RewardFile(source + more, recorded, to_write)

    def _check(self, sources: Mapping[str, str]) -> None:
        """Runs the file for one term on every transition that was played."""
        source, given, remembered = self._pure(sources)
        played = self._played
        scope: dict[str, Any] = {"__name__": "reward", "__file__": "reward.py"}
        absent = sorted(self._absent & {*given})
        if absent:
            raise NotExportableError(f"it reads {absent[0]}, which some steps lack")
        term_code = re.sub(r"_like\(t\.success", "", source.partition("\nTERMS =")[0])
        if "success" in played.events and re.search(
            r't\.success|t\.outcome\["(success|timeout)', term_code
        ):
            raise NotExportableError("under task.on_success=next_goal, only arrivals carry over")
        before = {name: played.before[name] for name in [*given, *remembered]}
        after = {name: played.after[name] for name in given}
        try:
            exec(source, scope)
            found = scope["terms"](
                before, after, played.action, played.previous_action, played.outcome
            )
        except Exception as error:  # a traced call may suit one size of batch alone
            raise NotExportableError(f"its code fails outside navsim ({error!r})") from error
        for name, values in found.items():
            expected = played.terms[name]
            if values.shape != expected.shape or not torch.allclose(values, expected, 1e-4, 1e-5):
                raise NotExportableError("its code gives other values outside navsim")

    def _pure(self, sources: Mapping[str, str]) -> tuple[str, list[str], list[str]]:
        """Return the part that needs only torch, the quantities that it needs, and its memories."""
        read = quantities_in("".join(sources.values()))
        derived = {}
        for name in reversed(self._derived):  # each reads only those before it
            if name in read:
                derived[name] = self._functions.of_quantity(name)
                read |= quantities_in(derived[name][0])
        derived = dict(reversed(derived.items()))
        settings = self._settings(sources)
        given = [name for name in self._quantities if name in read and name not in derived]
        failures = list(self._outcomes[1:-1])
        if self._target != "torch":
            failures.append(OTHER)
        source = _filled(
            "reward.py.in",
            target=TARGETS[self._target],
            dt=settings["dt"],
            gamma=settings["gamma"],
            weights=_table((name, f"{w!r}") for name, w in settings["weights"].items()),
            schedules=_table((name, f"{tuple(s)}") for name, s in settings["schedules"].items()),
            functions="\n\n\n".join([*(code for code, _ in derived.values()), *sources.values()]),
            terms=_table((name, f"reward_{name}") for name in sources),
            derived=_table(
                (name, f"(quantity_{name}, {f'first_{name}' if has_memory else None})")
                for name, (_, has_memory) in derived.items()
            ),
            failures=tidy(repr(failures)),
            events=tidy(repr(list(self._played.events))),
            needed=", ".join(given) or "nothing",
            outcomes=", ".join(self._outcomes),
            ending=ENDINGS[self._cfg.task.success_mode() == "end"],
        )
        return source, given, [name for name, (_, has_memory) in derived.items() if has_memory]

    def _settings(self, names: Iterable[str]) -> dict[str, Any]:
        cfg = self._cfg
        entries = {name: cfg.reward.entries[name] for name in names}
        ramps = {name: entry.schedule for name, entry in entries.items() if entry.schedule}
        return {
            "dt": cfg.task.dt,
            "gamma": cfg.settings.gamma,
            "weights": {name: entry.weight for name, entry in entries.items()},
            "schedules": {
                n: [s.to, s.start, s.start if s.end is None else s.end] for n, s in ramps.items()
            },
        }

    def _simulator(
        self, names: Iterable[str], given: Sequence[str], remembered: Sequence[str], functions: str
    ) -> tuple[str, list[str]]:
        task = self._cfg.task
        target = self._target
        lasting = set(self._played.events)
        if task.success_mode() != "end":
            lasting.add("success")
        ending = [name for name in self._outcomes[:-1] if name not in lasting]
        functions = re.sub(r"_like\(t\.success", "", functions)
        # A time-out is the time limit without success, so it needs that flag too.
        needed_flags = {
            name for name in lasting if re.search(rf't\.{name}|\["{name}"\]', functions)
        }
        if '["timeout"]' in functions and "success" in lasting:
            needed_flags.add("success")
        flagged = sorted(needed_flags)
        wanted = {name: self._quantities[name] for name in given}
        for name in flagged:
            when = (
                "on the step that it begins" if name in self._played.events else "at the time limit"
            )
            wanted[f"flag_{name}"] = Quantity(f"A flag for {name}, {when}")
        terminations = {**{name: [name] for name in ending}, OTHER: []}
        binding = binding_for(
            target, task.simulator_binding(), wanted, terminations, task.actions().names
        )
        read = [name for name in binding.quantities if name in self._quantities]
        for warning in task.binding_warnings(read):
            warn(warning)
        refresh = ""
        if target == "mjlab":
            refresh = STALE
            if "def hits" in binding.source:
                refresh += "\n            self.env.sim.sense()"
        source = _filled(
            "simulator.py.in",
            target=TARGETS[target],
            imports=IMPORTS[target],
            binding=binding.source,
            shapes=tidy(repr({name: self._quantities[name].shape for name in read})),
            remembered=tidy(repr([*binding.remembered, *remembered])),
            flagged=tidy(repr(flagged)),
            refresh=refresh,
            term_arguments="env" if target == "mjlab" else "cfg, env",
            table=self._reward_table(names),
        )
        return source, binding.to_write

    def _reward_table(self, names: Iterable[str]) -> str:
        dt = self._cfg.task.dt
        lines = []
        for name in names:
            entry = self._cfg.reward.entries[name]
            weight = max(entry.weight, entry.weight_at(float("inf")), key=abs)
            if self._target == "mjlab":
                row = f'"{name}": term_cfg("{name}"),'
            else:
                attribute = f"{name}_" if iskeyword(name) else name
                row = f'{attribute} = term_cfg("{name}")'
            lines.append(f"    {row}  # {weight:g} / {dt:g} = {weight / dt:g}")
        if self._target == "mjlab":
            return "\n".join(["# In your config: rewards=REWARDS", "REWARDS = {", *lines, "}"])
        doc = '    """In your config: rewards: RewardsCfg = RewardsCfg()"""\n'
        return "\n".join(["@configclass", "class RewardsCfg:", doc, *lines])


def _filled(name: str, **values: object) -> str:
    return Template((files(__package__) / name).read_text("utf-8")).substitute(values)


def _table(pairs: Iterable[tuple[str, str]]) -> str:
    lines = [f'    "{name}": {value},\n' for name, value in pairs]
    return "{\n" + "".join(lines) + "}" if lines else "{}"
