"""An audit's page."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from navsim.audits.audit import Audit
from navsim.audits.proposals import weight_overrides
from navsim.audits.ranking import FRAGILITY
from navsim.config.run_config import RunConfig
from navsim.env.types import Episode
from navsim.reports.audit import audit_answer, audit_table, fix_line, return_name
from navsim.reports.audit_record import AuditRecord
from navsim.reports.formatting import Tone, listed, number
from navsim.reports.pages import blocks
from navsim.reports.pages.blocks import BarColumn
from navsim.reports.pages.page import Block, Headline, Notice, Page
from navsim.reports.pages.replays import Shown, episode_name, packed_replays
from navsim.reports.pages.reward_map import map_blocks
from navsim.reward.returns import discounted_return, horizon
from navsim.runs.reward_map import RewardMap
from navsim.storage.command import Command
from navsim.storage.replays import Replay

PARTIAL = (
    "This audit is partial: it has not finished testing fixes. If it is no longer running, "
    "the same command with the same out resumes it."
)
TONES: dict[str, Tone] = {"clear": "good", "loophole": "bad"}
SETTLED = 0.25  # the last part of an episode, in which a behaviour has settled down
NOTABLE = 0.2  # of a step's reward, from which a term is named


def write_audit_page(folder: Path, record: AuditRecord, audit: Audit) -> Path:
    """Write the audit's page and its reward map. Return the page's path."""
    cfg = audit.cfg
    episodes = audit.episodes()
    command = Command.load(folder)
    assert command
    reward_map = RewardMap.of(cfg, next(iter(episodes.values())), cfg.last_step)
    if reward_map:
        reward_map.save(folder)
    shown = [
        Shown(Replay.of(cfg.task, episode), record.gamma, episode_name(episode.seed), name)
        for name, episode in episodes.items()
    ]
    pair = list(episodes)[:2]  # the reference policy, if there is one, and its first rival
    answer = audit_answer(record)
    findings = [finding for finding in record.findings if finding.message not in answer]
    gravest = [finding for finding in findings[:1] if finding.severity == record.verdict]
    warnings = [PARTIAL, *record.warnings] if record.partial else record.warnings
    fixes = {
        f"Fix: {fix_line(fix)}": _to_train(command, cfg, fix.overrides)
        for finding in record.findings
        for fix in finding.mends
    }
    explanation = [finding.message for finding in gravest]
    if record.verdict in ("loophole", "fragile"):
        explanation += _why_it_pays(episodes, record.gamma)
    # Each behaviour is shown in one episode, so there are no episodes to list.
    policies = [{"name": name, "group": 0, "solved": [], "failed": []} for name in episodes]
    page = Page(
        kind="Audit",
        name=folder.absolute().name,
        subtitle=f"{record.task}, on {record.starts} validation episodes in {record.sim}.",
        command=str(command),
        headlines=list(_headlines(record, pair)),
        notices=[
            *(Notice(finding.message, finding.severity) for finding in findings[len(gravest) :]),
            *map(Notice, warnings),
        ],
        overview=[
            blocks.answer([answer[0], *explanation, *answer[1:]]),
            _term_bars(record, pair),
        ],
        sections={
            "Fixes": blocks.commands(fixes),
            "Replay": [{"kind": "pair_player", "policies": policies}],
            "Other weights": [_ranking(record, audit, _to_train(command, cfg))],
            "Reward map": map_blocks(reward_map),
        },
        replays=packed_replays([shown]),
        variants=list(episodes),
    )
    return page.write(folder)


def _to_train(command: Command, cfg: RunConfig, overrides: Sequence[str] = ()) -> str:
    """Return a command that trains, and can be pasted anywhere though it names files from here."""
    train = command.to_train(overrides, without=["audit"])
    reads_files = command.flags or cfg.code.sources or cfg.hashes["files"] or cfg.settings.init
    return f"cd {shlex.quote(str(Path.cwd()))} && {train}" if reads_files else train


def _headlines(record: AuditRecord, pair: list[str]) -> Iterator[Headline]:
    yield Headline("verdict", record.verdict, tone=TONES.get(record.verdict, "doubt"))
    for name in pair:
        role = "solves the task" if name == record.yardstick else "its rival"
        detail = f"{return_name(record)}; {role}" if record.yardstick else return_name(record)
        yield Headline(name, number(record.behaviours[name].discounted_return), detail)
    if record.forecast:
        rate = number(record.forecast.success_rate, as_percent=True)
        yield Headline("forecast", rate, "success after training")


def _why_it_pays(episodes: Mapping[str, Episode], gamma: float) -> list[str]:
    """Say why the rival gains by never finishing, or by ending early, if that is what it does."""
    (_, reference), (name, rival), *_ = episodes.items()
    if rival.success or reference.truncated or not reference.success:
        return []
    lead = discounted_return(rival.rewards, gamma) - discounted_return(reference.rewards, gamma)
    if rival.truncated:
        settled = rival.weighted[-max(round(SETTLED * rival.steps), 1) :].mean(axis=0)
        income = float(settled.sum())
        steps_ahead = horizon(gamma) if gamma < 1 else rival.steps
        if income * steps_ahead <= max(lead / 2, 0):  # then something else makes it pay
            return []
        sources = [rival.terms[k] for k in np.argsort(-settled) if settled[k] >= NOTABLE * income]
        source = f", mostly from {listed(sources)}" if sources else ""
        worth = ""
        if gamma < 1:
            worth = f" At gamma={gamma:g}, that is worth {number(income / (1 - gamma))}."
        return [
            "Why: success ends the episode, and with it every reward. In the episode shown, the "
            f"step that succeeds gives {number(float(reference.rewards[-1]))}, once. But {name} "
            f"goes on getting {number(income)} a step{source}.{worth}"
        ]
    cost = -float(reference.rewards[:-1].sum())
    if cost <= max(lead / 2, 0) or rival.steps >= reference.steps:
        return []
    return [
        f"Why: in the episode shown, the way to success costs {number(cost)} over "
        f"{reference.steps} steps. By ending the episode after {rival.steps}, {name} stops paying."
    ]


def _term_bars(record: AuditRecord, pair: list[str]) -> Block:
    """Return what each term gives the reference policy and its rival, on one scale."""
    terms = list(record.weights)
    values = {name: [record.behaviours[name].terms[term] for term in terms] for name in pair}
    scale = [value for column in values.values() for value in column]
    columns = [BarColumn.of(name, values[name], scale=scale, variant=name) for name in pair]
    return blocks.bars(f"Each term's part of the {return_name(record)}", terms, columns)


def _ranking(record: AuditRecord, audit: Audit, train: str) -> Block:
    """Return what the page's sliders need to rank the behaviours under other weights."""
    cfg = audit.cfg
    fixed = [fix.proposal.reward.entries for fix in audit.fixes or ()]
    (table,) = blocks.tables(audit_table(record))
    return {
        "kind": "ranking",
        "table": table,
        "command": train,
        "overrides": {term: weight_overrides(cfg, term) for term in record.weights},
        "zero": cfg.settings.zero,
        "weights": record.weights,
        "offered": {
            term: [entries[term].weight_at(cfg.last_step) for entries in fixed]
            for term in record.weights
        },
        "behaviours": record.behaviours,
        "reference": record.yardstick,
        "verdict": record.verdict,
        "fragility": FRAGILITY,
    }
