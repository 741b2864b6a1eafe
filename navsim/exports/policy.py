"""Writes a policy as files that run without navsim."""

import hashlib
import io
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from navsim.agents.training import one_thread
from navsim.common.errors import ConfigError
from navsim.common.files import file_hash, write_bytes, write_json
from navsim.common.log import muted, warn
from navsim.config.task import read_saved_task
from navsim.env.task import TASKS
from navsim.exports.tolerance import TOLERATED_DROP, ToleranceTest
from navsim.policies.outside import DESCRIPTION_KEY
from navsim.policies.trained import describe_policy
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import RunFolder
from navsim.storage.out import POLICY_FILES, guarding_user_files
from navsim.storage.provenance import deployment_of
from navsim.storage.trust import code_named_by
from navsim.storage.warnings import warn_of

if TYPE_CHECKING:
    from onnx import ModelProto

# As in onnxruntime 1.14, since a robot's software is often old.
OPSET = 18
IR_VERSION = 8


class ExportedPolicy(nn.Module):
    """Observations in SI units in, commands in SI units out.

    A recurrent policy also takes its memory, and returns the next one after the commands.
    """

    scales: Tensor
    ends: Tensor

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.policy = checkpoint.policy().to_module()
        self._is_discrete = bool(checkpoint.actions.levels)
        self.register_buffer("scales", torch.tensor(np.array(checkpoint.actions.scales)).float())
        ends = np.array(checkpoint.actions.single_precision_range)
        self.register_buffer("ends", torch.from_numpy(ends))

    def forward(
        self, observation: Tensor, memory: Tensor | None = None
    ) -> Tensor | tuple[Tensor, Tensor]:
        if memory is None:
            return self._command(self.policy(observation))
        action, memory = self.policy(observation, memory)
        return self._command(action), memory

    def _command(self, action: Tensor) -> Tensor:
        """Scale an action in [-1, 1] to a command in SI units."""
        action = action.clamp(-1, 1)
        command = self.scales[0] + action * torch.where(action < 0, self.scales[1], self.scales[2])
        if self._is_discrete:
            return command.round().long()
        return command.clamp(*self.ends)


def export_policy(run: RunFolder, choice: str, folder: Path) -> None:
    """Write policy.pt2 and policy.onnx, policy.json, which describes them, and the task's files.

    Each network carries the description too, so it keeps its meaning under any name.
    """
    source = run.policy_file(choice)
    checkpoint = Checkpoint.load(source)
    description = describe_policy(checkpoint)
    warnings: list[str] = []
    program = _traced(checkpoint, description)
    model = None
    files = {}
    robustness: dict[str, Any] = {}
    try:
        model = _as_onnx(program, has_memory="memory" in description)
        task = TASKS.get(run.config()["task"]["name"])
        if task is None:
            raise ConfigError("Its task is not loaded. For a controller, add plugins=[FILE.py].")
        if task.deployment_files:
            description |= _deployment(run)
            files = {file.name: file.read_bytes() for file in task.deployment_files}
            problem = task.deployment_problem(description)
            if problem:
                warnings.append(problem)
            else:
                robustness = _robustness(run, checkpoint)
    except ConfigError as error:
        warnings.append(str(error))
    for text in warnings:
        warn(text)
    description |= {"checkpoint": choice, "steps": checkpoint.steps}
    identity = file_hash(source) + json.dumps(description)
    description["export_id"] = hashlib.sha256(identity.encode()).hexdigest()[:16]

    # The controller is written first, since it is what refuses a half-finished export.
    files |= _networks(program, model, json.dumps(description))
    with guarding_user_files(folder, [*files, "policy.json"], files.keys() - POLICY_FILES):
        for name, data in files.items():
            write_bytes(folder / name, data)
        notes = {"files": list(files), "warnings": [*warn_of(run), *warnings]}
        write_json(folder / "policy.json", description | robustness | notes)


def _traced(checkpoint: Checkpoint, description: dict[str, Any]) -> torch.export.ExportedProgram:
    """Trace the policy into a torch program that takes a batch of any size."""
    input_sizes = [description[key] for key in ("size", "memory") if key in description]
    example = tuple(torch.ones(2, size) for size in input_sizes)
    batch = ({0: torch.export.Dim("batch")},) * len(example)
    program = torch.export.export(ExportedPolicy(checkpoint), example, dynamic_shapes=batch)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # which has this machine's paths
    return program


def _networks(
    program: torch.export.ExportedProgram, model: "ModelProto | None", description: str
) -> dict[str, bytes]:
    """Return the content of each network's file, with the description inside it."""
    buffer = io.BytesIO()
    torch.export.save(program, buffer, extra_files={"policy.json": description})
    files = {"policy.pt2": buffer.getvalue()}
    if model is not None:
        model.metadata_props.add(key=DESCRIPTION_KEY, value=description)
        files["policy.onnx"] = model.SerializeToString()
    return files


def _as_onnx(program: torch.export.ExportedProgram, has_memory: bool) -> "ModelProto":
    """Convert the program to an ONNX model, without torch's debugging metadata."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists what torchvision would add
    try:
        with muted():
            converted = torch.onnx.export(
                program,
                input_names=["observation", "memory"] if has_memory else ["observation"],
                output_names=["command", "next_memory"] if has_memory else ["command"],
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ConfigError(f"torch cannot write this policy as ONNX: {cause}") from None
    assert converted
    model = converted.model_proto
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del part.metadata_props[:]
    model.ir_version = IR_VERSION
    return model


def _robustness(run: RunFolder, checkpoint: Checkpoint) -> dict[str, Any]:
    """Return what the policy `tolerates`, or None for that, and a sentence that says so."""
    try:
        _refuse_code(run)
        with muted(), one_thread():
            tolerance = ToleranceTest(run.config(), checkpoint).run()
    except ConfigError as error:
        return {"tolerates": None, "robustness": f"What it tolerates was not measured. {error}"}
    success = f"It succeeds in {tolerance.success_rate:.0%} of validation episodes"
    if not tolerance.amounts:
        sentence = f"{success}, too few to measure what it tolerates."
    else:
        sentence = (
            f"{success}, and loses at most {100 * TOLERATED_DROP:g} points with any one of: "
            f"{'; '.join(tolerance.words)}. Together they may cost more."
        )
    return {"tolerates": tolerance.amounts or None, "robustness": sentence}


def _refuse_code(run: RunFolder) -> None:
    code = code_named_by(run)
    if code:
        raise ConfigError(f"Reading {code} would run code, which export never does.")


def _deployment(run: RunFolder) -> dict[str, Any]:
    """Return the run's deployment as it recorded it, or for an older run from its config."""
    recorded = run.provenance().get("deployment")
    if recorded:
        return dict(recorded)
    try:
        _refuse_code(run)
        task, rules, _ = read_saved_task(run.config())
        return deployment_of(task, rules) if task else {}
    except ConfigError as error:
        raise ConfigError(f"There is no controller, since the robot is unknown. {error}") from None
