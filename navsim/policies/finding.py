"""Finds the policy that a name, a file or a Python object stands for."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import is_dataclass, replace
from functools import partial
from os import PathLike, fspath
from os.path import normpath
from pathlib import Path
from typing import Any

import cloudpickle

from navsim.agents.policy import POLICIES, Policy
from navsim.common.errors import ConfigError, suggest
from navsim.common.files import file_hash, user_path
from navsim.common.settings import parse
from navsim.env.types import Array
from navsim.plugins.loading import load_plugins
from navsim.policies.outside import FunctionPolicy, OnnxPolicy
from navsim.policies.sb3_model import Sb3Model
from navsim.policies.trained import TrainedPolicy
from navsim.storage.folder import RunFolder
from navsim.storage.out import content_of
from navsim.sweeps.comparison import Outsider
from navsim.sweeps.evaluation_plan import NamedPolicy
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.summary import FailedJob

PolicyLike = str | PathLike[str] | Policy | type[Policy] | Callable[[Array], Any]
Policies = Iterable[PolicyLike] | Mapping[str, PolicyLike]


def name_policies(policies: Policies) -> dict[str, PolicyLike]:
    """Name the policies by the last part of each path, or by as many parts as tell them apart."""
    listed = [] if isinstance(policies, str | PathLike) else list(policies)
    if not listed:
        raise ConfigError("Give a list of policies: runs, sweeps, planners, files or functions.")
    if isinstance(policies, Mapping):
        return dict(policies)
    paths = [_parts_of(policy) for policy in listed]
    for path in paths:
        if paths.count(path) > 1:
            raise ConfigError(
                f"{path[-1]} is given twice. Give it once; in Python, a dict names each."
            )
    names = ["/".join(_unique_ending(path, paths)) for path in paths]
    return dict(zip(names, listed, strict=True))


def _parts_of(policy: PolicyLike) -> tuple[str, ...]:
    """Return the parts of a policy's absolute path, or the name alone of a Python object."""
    if isinstance(policy, str | PathLike):
        return Path(normpath(user_path(policy).absolute())).parts
    return (name_of(policy),)


def _unique_ending(path: tuple[str, ...], paths: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the shortest ending of a path that no other path has."""
    depth = 1
    while [other[-depth:] for other in paths].count(path[-depth:]) > 1:
        depth += 1
    return path[-depth:]


def entrants_of(
    policies: Mapping[str, PolicyLike], trust: bool
) -> tuple[list[NamedPolicy], list[FailedJob]]:
    """Return the policies with each sweep opened into its runs, and the jobs that those lack."""
    entrants: list[NamedPolicy] = []
    lacking: list[FailedJob] = []
    for name, policy in policies.items():
        if not isinstance(policy, str | PathLike) or not user_path(policy).is_dir():
            entrants.append((name, partial(outsider, policy, name, trust)))
            continue
        path = user_path(policy)
        if content_of(path) == "a tune":
            raise ConfigError(f"{path} is a tune. Name a folder in it, such as a confirm_N.")
        if RunFolder(path).is_started:
            entrants.append((name, RunFolder(path)))
            continue
        manifest = Manifest.read(path)
        variants = manifest.variants()
        if not any(variants.values()):
            raise ConfigError(f"{path} holds no finished run. Check the path.")
        names = {
            variant: f"{name}/{variant}" if len(variants) > 1 else name for variant in variants
        }
        for variant, runs in variants.items():
            entrants += [(names[variant], run) for run in runs]
        lacking += [replace(job, name=names.get(job.name, name)) for job in manifest.failures()]
    return entrants, lacking


def outsider(policy: PolicyLike, label: str, trust: bool) -> Outsider:
    """Find a policy that navsim did not train. `label` is its name in the comparison."""
    if isinstance(getattr(policy, "__self__", policy), TrainedPolicy):
        raise ConfigError(f"{label} is a run's policy. Give the run's folder in its place.")
    if not isinstance(policy, str | PathLike):
        return _python_object(policy)
    text = fspath(policy)
    path = user_path(policy).absolute()
    if text in POLICIES:
        build = partial(_built, POLICIES[text], text, {})
        return Outsider(source=text, key=text, digest=text, build=build)
    if path.is_file() and path.suffix.lower() in (".onnx", ".zip"):
        return _model_file(path, label, trust)
    reference = re.fullmatch(r"(.+):(\w+)", text)
    if reference:
        return _name_in_file(file=reference[1], name=reference[2])
    if path.suffix == ".py" and path.is_file():
        raise ConfigError(f"Name the function or the Policy class in {text}, as in {text}:act.")
    if path.is_file():
        raise ConfigError(
            f"{text} is not a policy that navsim can read. Give a run's folder, "
            "a Stable-Baselines3 .zip, an .onnx file, or FILE.py:FUNCTION."
        )
    raise ConfigError(f"{text} is not a folder, file or planner. {suggest(text, POLICIES)}")


def _python_object(policy: object) -> Outsider:
    name = name_of(policy)
    data = _pickled(policy)
    digest = hashlib.sha256(data).hexdigest()
    return Outsider(source=name, key=name, digest=digest, build=partial(_copied, data, name))


def _model_file(path: Path, label: str, trust: bool) -> Outsider:
    key = re.sub(r"\W", "_", label.removesuffix(path.suffix))
    if path.suffix.lower() == ".onnx":
        build = partial(_built, OnnxPolicy, key, {"path": str(path), "key": key})
    else:
        build = partial(_built, Sb3Model, key, {"trust": trust, "path": str(path), "key": key})
    return Outsider(source=str(path), key=key, digest=file_hash(path), build=build)


def _name_in_file(file: str, name: str) -> Outsider:
    (plugin,) = load_plugins([file])
    return Outsider(
        source=f"{plugin.root / plugin.name}:{name}",
        key=name,
        digest=hashlib.sha256(b"".join(plugin.sources.values())).hexdigest(),
        build=partial(_from_code, plugin.name, plugin.root, name),
    )


def name_of(policy: object) -> str:
    """Return the name of a function or a class, or else that of the object's class."""
    return re.sub(r"\W", "", getattr(policy, "__name__", type(policy).__name__))


def _pickled(policy: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(policy))
    except Exception as error:  # whatever the object's own methods raise
        raise ConfigError(
            f"{name_of(policy)} cannot be sent to a worker ({error}). Move it to a file, and name "
            "it as FILE.py:FUNCTION."
        ) from None


def _copied(data: bytes, name: str, parameters: Mapping[str, Any]) -> Policy:
    """Return a copy of a policy, so that the caller's own object stays as it was."""
    return _built(cloudpickle.loads(data), name, {}, parameters)


def _from_code(file: str, root: Path, name: str, parameters: Mapping[str, Any]) -> Policy:
    """Load a file, and build the policy that has this name in it."""
    defined = vars(load_plugins([file], root)[0].module)
    if name not in defined:
        usable = [key for key, value in defined.items() if callable(value) and key[0] != "_"]
        raise ConfigError(f"{file} defines no '{name}'. {suggest(name, usable)}")
    return _built(defined[name], name, {}, parameters)


def _built(
    source: Any, key: str, fixed: Mapping[str, Any], parameters: Mapping[str, Any]
) -> Policy:
    """Return a Policy for a Policy class, an instance of one, or a function.

    A dataclass takes the user's `parameters` from policies.KEY, and navsim's `fixed` ones.
    """
    is_policy_class = isinstance(source, type) and issubclass(source, Policy)
    if isinstance(source, type) and is_policy_class and is_dataclass(source):
        policy: Any = parse(source, {**parameters, **fixed}, f"policies.{key}")
    elif parameters:
        raise ConfigError(f"policies.{key} has no use. Only a Policy dataclass has parameters.")
    elif isinstance(source, type) and not is_policy_class:
        raise ConfigError("It is a class, but not a Policy. Subclass navsim.Policy.")
    else:
        try:
            policy = source() if is_policy_class else source
        except TypeError as error:
            raise ConfigError(f"It cannot be built with no arguments: {error}") from None
    if isinstance(policy, Policy):
        return policy
    if callable(policy):
        return FunctionPolicy(policy)
    raise ConfigError("It is neither a function nor a Policy. Name one of those.")
