"""One run's answer and tables."""

from dataclasses import replace

from navsim.agents.summary import EvalSummary, SceneSummary
from navsim.reports.findings import manner_message
from navsim.reports.formatting import Table, labelled, number
from navsim.reports.requirements import costs_table, requirement_lines
from navsim.runs.trends import is_success_rising
from navsim.storage.folder import RunFolder
from navsim.storage.result import RunResult
from navsim.storage.warnings import report_warnings


def with_warnings(run: RunFolder) -> RunResult:
    """Return the run's result, with any further warnings that its files give now."""
    result = run.result()
    warnings = report_warnings(run)
    if is_success_rising(run.rows()):
        warnings.append("Still rising at the end: the success rate. More steps may do better.")
    return replace(result, warnings=list(dict.fromkeys([*result.warnings, *warnings])))


def run_answer(result: RunResult) -> list[str]:
    evaluation = result.eval
    episodes = "episodes" if evaluation.episodes > 1 else "episode"
    lines = [
        f"Success: {evaluation.success_rate:.1%} of {evaluation.episodes} {evaluation.split} "
        f"{episodes} in {evaluation.sim}."
    ]
    in_training_sim = result.eval_in_training_sim
    if in_training_sim:
        lines[0] += (
            f" In the training simulator ({in_training_sim.sim}): "
            f"{in_training_sim.success_rate:.1%}."
        )
    if len(evaluation.by_scene) > 1:
        name, hardest = min(evaluation.by_scene.items(), key=lambda item: item[1].success_rate)
        if hardest.success_rate < 1:
            lines.append(
                f"The hardest scene is {name}: {hardest.success_rate:.1%} of {hardest.episodes}."
            )
    if result.checkpoint == "best":
        lines.append(f"This is best.pt, from step {result.steps:,}, where validation was best.")
    names = evaluation.beside_success
    if names:
        means = ", ".join(
            f"{name} {number(evaluation.metrics[name], name in evaluation.shares)}"
            for name in names
        )
        lines.append(f"Over an episode, on average: {means}.")
    if result.audit and result.audit.withdrawn:
        lines.append(
            "The quick audit's warning is withdrawn: this policy returns more than its scripts."
        )
    lines += map(manner_message, result.manners[:2])
    if evaluation.example:
        lines.append(evaluation.example)
    lines += requirement_lines(result)
    return lines


def run_tables(result: RunResult) -> list[Table]:
    """Return the run's tables, without those that would be empty."""
    tables = [
        _outcomes_table(result),
        _reward_table(result),
        _metrics_table(result),
        _scenes_table(result),
        costs_table(result),
    ]
    return [table for table in tables if table.rows]


def _outcomes_table(result: RunResult) -> Table:
    evaluations = [result.eval]
    if result.eval_in_training_sim:
        evaluations.append(result.eval_in_training_sim)
    rows = []
    for outcome in result.eval.outcomes:
        rates = [
            number(evaluation.outcomes[outcome], as_percent=True) for evaluation in evaluations
        ]
        rows.append([outcome, *rates])
    return Table("Outcomes", ["outcome", *(evaluation.sim for evaluation in evaluations)], rows)


def _reward_table(result: RunResult) -> Table:
    terms = result.eval.terms
    total_size = sum(abs(term.weighted) for term in terms.values()) or 1
    rows = []
    for name, term in terms.items():
        sums = [number(term.weight), number(term.raw), number(term.weighted)]
        shares = [term.weighted / total_size, result.influence.get(name)]
        rows.append([name, *sums, *(number(share, as_percent=True) for share in shares)])
    for name, share in result.influence.items():
        if name not in terms:  # a cost that `require` added for training alone
            rows.append([name, "", "", "", "", number(share, as_percent=True)])
    rows.append(["return", "", "", number(result.eval.mean_return), "", ""])
    columns = ["term", "weight", "raw", "weighted", "fraction", "influence"]
    note = "fraction is a term's share of the summed sizes, and influence of the learning signal."
    if not result.influence:
        note = "This run has no influence, which only learner=ppo measures as it trains."
    return Table("Reward, summed over an episode", columns, rows, note=note)


def _metrics_table(result: RunResult) -> Table:
    if result.eval.by_scene:  # that table has them
        return Table("Metrics", [], [])
    evaluation = result.eval
    rows = [
        [labelled(name, evaluation.units), number(mean, as_percent=name in evaluation.shares)]
        for name, mean in evaluation.metrics.items()
    ]
    return Table("Metrics", ["metric", "mean"], rows)


def _scenes_table(result: RunResult) -> Table:
    """Return the outcomes and the metrics of each scene in a mix."""
    evaluation = result.eval
    if not evaluation.by_scene:
        return Table("By scene", [], [])
    scenes: list[EvalSummary | SceneSummary] = [evaluation, *evaluation.by_scene.values()]
    rows = [["episodes", *(str(scene.episodes) for scene in scenes)]]
    for name in evaluation.outcomes:
        rows.append([name, *(number(scene.outcomes[name], as_percent=True) for scene in scenes)])
    for name in evaluation.metrics:
        as_percent = name in evaluation.shares
        means = [number(scene.metrics.get(name), as_percent) for scene in scenes]
        rows.append([labelled(name, evaluation.units), *means])
    return Table("By scene", ["", "all", *evaluation.by_scene], rows)
