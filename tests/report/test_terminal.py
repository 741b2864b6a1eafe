"""The answer comes last and fits a screen, and each warning is said once."""

import hydra
import pytest
from helpers import KART, SHORT_TRACK, finish, start

import navsim

GAMED = [*SHORT_TRACK, "rewards.pad_reward=3"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "status", "answer"),
    [
        (["train", *GAMED], 0, "Success: 0.0%"),
        (["ablate", *GAMED, "seeds=1"], 0, "no_finish, no_pad: one seed"),
        (["audit", *GAMED], 1, "Verdict: loophole"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_answer_is_last_and_no_warning_is_repeated(words, status, answer):
    said = finish(start(*words), status)
    last = said.rpartition("\n\n")[2]
    assert last.startswith(answer) and len(last) < 80 * 12 and "Report:" not in last
    assert said.count("the robot would go back and forth") == (words[0] != "audit")
    assert "Every metric" not in said
    assert all(len(line) < 300 for line in said.splitlines() if line.startswith("warning:"))


def test_in_python_a_warning_reaches_both_listeners_once(caplog):
    with pytest.warns(UserWarning, match="has a loophole") as caught:
        result = navsim.train(GAMED)
    (text,) = [str(each.message) for each in caught]
    assert caplog.messages == [text] and any(text in each for each in result["warnings"])


@pytest.mark.parametrize("command", [["train"], ["ablate", "seeds=2", "workers=1"]])
def test_a_command_composes_once(cli, monkeypatch, command):
    calls, usual = [], hydra.compose
    monkeypatch.setattr(hydra, "compose", lambda *a, **k: calls.append(a) or usual(*a, **k))
    cli(*command, *KART)
    assert len(calls) == 1
