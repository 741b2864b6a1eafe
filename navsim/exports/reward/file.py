"""Puts reward.py together, and refuses any term for which it would not give navsim's values."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from keyword import iskeyword
from string import Template
from typing import Any, NamedTuple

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
MJLAB_REFRESH = """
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


class _TorchPart(NamedTuple):
    """The part of reward.py that needs only torch."""

    source: str
    inputs: list[str]  # the quantities that its caller must give
    remembered: list[str]  # the derived quantities that have a memory

    @property
    def functions(self) -> str:
        """Return the source of the terms and the derived quantities, to search for what they read.

        A tensor that is only made in the shape of `t.success` does not count as reading it.
        """
        functions = self.source.partition("\nTERMS =")[0]
        return functions.replace("_like(t.success", "")


class RewardExporter:
    """Writes a config's reward for one target: "torch", "isaaclab" or "mjlab"."""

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
        """Return reward.py, and the transitions on which it checks itself."""
        sources = self._term_sources()
        self._warn_of_limits(sources)
        part = self._torch_part(sources)
        recorded = self._played.to_json([*part.inputs, *part.remembered], sources)
        recorded |= self._settings(sources)
        recorded["after"] = {name: recorded["after"][name] for name in part.inputs}
        if self._target == "torch":
            return RewardFile(part.source, recorded, to_write=[])
        simulator_source, to_write = self._simulator_part(sources, part)
        return RewardFile(part.source + simulator_source, recorded, to_write)

    def _term_sources(self) -> dict[str, str]:
        """Return each term's checked source. Only a term whose weight is 0 may be left out."""
        sources = {}
        for name, entry in self._cfg.reward.entries.items():
            try:
                source = self._functions.term_source(name)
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
        return sources

    def _warn_of_limits(self, names: Iterable[str]) -> None:
        """Warn of what the file leaves out, and of the terms that its self-check barely tests."""
        if self._cfg.settings.curriculum:
            warn("Curricula are not exported. The file has the reward of their last stage.")
        if self._cfg.settings.require:
            warn(
                "The costs that `require` adds are not exported. `navsim tune` finds fixed weights."
            )
        idle = [name for name in names if not self._played.terms[name].any()]
        if idle:
            warn(
                f"The self-check says little of {', '.join(idle)}: 0 in every recorded transition, "
                "so it would not notice a mistake there."
            )

    def _check(self, sources: Mapping[str, str]) -> None:
        """Refuse terms whose code does not give navsim's values on every played transition."""
        part = self._torch_part(sources)
        played = self._played
        absent = sorted(self._absent & set(part.inputs))
        if absent:
            raise NotExportableError(f"it reads {absent[0]}, which some steps lack")
        reads_ending = re.search(r't\.success|t\.outcome\["(success|timeout)', part.functions)
        if "success" in played.events and reads_ending:
            raise NotExportableError("under task.on_success=next_goal, only arrivals carry over")
        before = {name: played.before[name] for name in [*part.inputs, *part.remembered]}
        after = {name: played.after[name] for name in part.inputs}
        scope: dict[str, Any] = {"__name__": "reward", "__file__": "reward.py"}
        try:
            exec(part.source, scope)
            exported = scope["terms"](
                before, after, played.action, played.previous_action, played.outcome
            )
        except Exception as error:  # a traced call may suit one size of batch alone
            raise NotExportableError(f"its code fails outside navsim ({error!r})") from error
        for name, values in exported.items():
            expected = played.terms[name]
            has_same_shape = values.shape == expected.shape
            if not (has_same_shape and torch.allclose(values, expected, rtol=1e-4, atol=1e-5)):
                raise NotExportableError("its code gives other values outside navsim")

    def _torch_part(self, sources: Mapping[str, str]) -> _TorchPart:
        """Fill in reward.py.in with these terms, and the derived quantities that they read."""
        read = quantities_in("".join(sources.values()))
        derived: dict[str, str] = {}
        remembered: list[str] = []
        for name in reversed(self._derived):  # each reads only those before it
            if name in read:
                derived[name], has_memory = self._functions.quantity_source(name)
                read |= quantities_in(derived[name])
                if has_memory:
                    remembered.insert(0, name)
        derived = dict(reversed(derived.items()))
        inputs = [name for name in self._quantities if name in read and name not in derived]

        derived_table = {}
        for name in derived:
            first = f"first_{name}" if name in remembered else "None"
            derived_table[name] = f"(quantity_{name}, {first})"
        failures = list(self._outcomes[1:-1])  # between success and timeout
        if self._target != "torch":
            failures.append(OTHER)
        settings = self._settings(sources)
        source = _filled(
            "reward.py.in",
            target=TARGETS[self._target],
            dt=settings["dt"],
            gamma=settings["gamma"],
            weights=_table({name: repr(weight) for name, weight in settings["weights"].items()}),
            schedules=_table({name: tuple(ramp) for name, ramp in settings["schedules"].items()}),
            functions="\n\n\n".join([*derived.values(), *sources.values()]),
            terms=_table({name: f"reward_{name}" for name in sources}),
            derived=_table(derived_table),
            failures=tidy(repr(failures)),
            events=tidy(repr(list(self._played.events))),
            needed=", ".join(inputs) or "nothing",
            outcomes=", ".join(self._outcomes),
            ending=ENDINGS[self._cfg.task.success_mode() == "end"],
        )
        return _TorchPart(source, inputs, remembered)

    def _settings(self, names: Iterable[str]) -> dict[str, Any]:
        """Return the numbers that reward.py states, and that its self-check compares."""
        cfg = self._cfg
        weights = {}
        schedules = {}
        for name in names:
            entry = cfg.reward.entries[name]
            weights[name] = entry.weight
            schedule = entry.schedule
            if schedule:
                end = schedule.start if schedule.end is None else schedule.end
                schedules[name] = [schedule.to, schedule.start, end]
        return {
            "dt": cfg.task.dt,
            "gamma": cfg.settings.gamma,
            "weights": weights,
            "schedules": schedules,
        }

    def _simulator_part(self, names: Iterable[str], part: _TorchPart) -> tuple[str, list[str]]:
        """Fill in simulator.py.in. Also return the methods that the user must write."""
        task = self._cfg.task
        target = self._target
        lasting = set(self._played.events)  # the outcomes that no termination stands for
        if task.success_mode() != "end":
            lasting.add("success")
        ending = [name for name in self._outcomes[:-1] if name not in lasting]
        flagged = _flags_read_by(part.functions, lasting)
        wanted = {name: self._quantities[name] for name in part.inputs}
        for name in flagged:
            is_event = name in self._played.events
            when = "on the step that it begins" if is_event else "at the time limit"
            wanted[f"flag_{name}"] = Quantity(f"A flag for {name}, {when}")
        terminations = {name: [name] for name in ending}
        terminations[OTHER] = []
        binding = binding_for(
            simulator=target,
            template=task.simulator_binding(),
            wanted=wanted,
            terminations=terminations,
            action_names=task.actions().names,
        )
        read = [name for name in binding.quantities if name in self._quantities]
        for warning in task.binding_warnings(read):
            warn(warning)
        refresh = ""
        if target == "mjlab":
            refresh = MJLAB_REFRESH
            if "def hits" in binding.source:
                refresh += "\n            self.env.sim.sense()"
        source = _filled(
            "simulator.py.in",
            target=TARGETS[target],
            imports=IMPORTS[target],
            binding=binding.source,
            shapes=tidy(repr({name: self._quantities[name].shape for name in read})),
            remembered=tidy(repr([*binding.remembered, *part.remembered])),
            flagged=tidy(repr(flagged)),
            refresh=refresh,
            term_arguments="env" if target == "mjlab" else "cfg, env",
            table=self._reward_table(names),
        )
        return source, binding.to_write

    def _reward_table(self, names: Iterable[str]) -> str:
        """Return the source of the rewards' config, in the form that the simulator takes."""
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


def _flags_read_by(functions: str, outcomes: set[str]) -> list[str]:
    """Return those of the outcomes whose flags the generated functions need."""
    needed = {name for name in outcomes if re.search(rf't\.{name}|\["{name}"\]', functions)}
    # A time-out is the time limit without success, so it needs that flag too.
    if '["timeout"]' in functions and "success" in outcomes:
        needed.add("success")
    return sorted(needed)


def _filled(name: str, **values: object) -> str:
    """Return a template of this package, with the values filled in."""
    template = (files(__package__) / name).read_text("utf-8")
    return Template(template).substitute(values)


def _table(values: Mapping[str, object]) -> str:
    """Return the source of a dict, with a line for each entry. Text is taken for source."""
    if not values:
        return "{}"
    lines = [f'    "{name}": {value},' for name, value in values.items()]
    return "\n".join(["{", *lines, "}"])
