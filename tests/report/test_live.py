"""An open page of unfinished work, in each browser."""

from pathlib import Path

import pytest
from browsers import ENGINES, needs_chromium, opened
from helpers import TINY, start, wait_for
from pytest import approx

pytestmark = [needs_chromium, pytest.mark.slow]

PATIENCE = {"timeout": 120_000}
LATEST = "document.querySelector('.all-terms .plot')?.data?.at(-1).x.at(-1)"


@pytest.fixture
def train():
    """Starts a training that does not end by itself, and returns its process."""
    processes = []

    def begin(*more):
        words = [*TINY, "steps=100000000", "num_envs=64", "workers=1", "out=run", *more]
        processes.append(start("train", *words))
        wait_for(Path("run/report.html").is_file)
        return processes[-1]

    yield begin
    for process in processes:
        process.terminate()
        process.communicate()


def wait_for_more_steps(page):
    shown = page.evaluate(LATEST) or 0
    page.wait_for_function(f"{LATEST} > {shown}", **PATIENCE)


@pytest.mark.parametrize("more", [[], ["seeds=1"]], ids=["run", "sweep"])
def test_it_follows_a_training_and_keeps_the_readers_place(train, more):
    train(*more)
    with opened("run") as page:
        wait_for_more_steps(page)
        page.get_by_text("time left").wait_for(**PATIENCE)
        page.get_by_label("arrival", exact=True).uncheck()
        page.evaluate("scrollTo(0, 400)")
        wait_for_more_steps(page)
        assert page.evaluate("scrollY") == approx(400, abs=30)
        assert not page.get_by_label("arrival", exact=True).is_checked()
        assert "success" in page.locator(".headlines").inner_text()


@pytest.mark.parametrize("engine", ENGINES)
def test_it_survives_a_stop_a_report_a_resume_and_a_kill(train, cli, engine):
    process = train()
    with opened("run", engine) as page:
        wait_for_more_steps(page)
        process.terminate()
        process.wait()
        page.get_by_text("to resume it").wait_for(**PATIENCE)
        cli("report", "run")
        process = train()
        page.get_by_text("This page follows the training").wait_for(**PATIENCE)
        wait_for_more_steps(page)
        process.kill()
        page.get_by_text("There has been no news since").wait_for(**PATIENCE)
        assert not page.get_by_text("time left").is_visible()


def test_it_becomes_the_finished_page(cli):
    cli("train", *TINY, "out=run")
    Path("run/result.json").unlink()
    cli("report", "run")
    with opened("run") as page:
        cli("train", *TINY, "out=run")
        page.locator(".picture .robot").wait_for(**PATIENCE)
        assert page.locator(".answer").inner_text().startswith("Success:")
        assert page.locator(".progress").count() == 0
