"""The W&B run that sums up a sweep or a tune."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from navsim.config.schema import WandbSettings
from navsim.storage import read_json, write_json
from navsim.tracking.tracker import ID_FILE, Labels, Tracker


def publish_summary(
    settings: WandbSettings,
    out: Path,
    group: str,
    config: Mapping[str, Any],
    content: Mapping[str, Any],
    log: Callable[[Tracker], None],
) -> dict[str, Any]:
    """Unless this content has been logged in full already. Returns where it went."""
    receipt, digest = out / ID_FILE, hashlib.sha256(json.dumps(content).encode()).hexdigest()
    if receipt.is_file() and (earlier := read_json(receipt)).get("content") == digest:
        return dict(earlier["record"])
    receipt.unlink(missing_ok=True)
    labels = Labels("summary", "summary", group)
    with Tracker(settings, out, labels, {**config, "variant": "summary"}) as tracker:
        if tracker.is_on:
            log(tracker)
    if tracker.is_on:
        write_json(receipt, {"content": digest, "record": tracker.record})
    return tracker.record
