"""What a reader does with a page, in each browser."""

import base64
import io
import re
import shlex
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from browsers import ENGINES, needs_chromium, number_in, opened, plotted, settled
from helpers import TINY, read, rows
from PIL import Image
from pytest import approx

import navsim

pytestmark = [needs_chromium, pytest.mark.slow]

TERMS = ["arrival", "collision", "tracking_coarse", "tracking_fine", "velocity"]
# A download's bytes, as the page hands them to the browser.
KEEP_DOWNLOADS = """() => {
    const [blobs, usual] = [{}, URL.createObjectURL];
    URL.createObjectURL = (blob) => { const url = usual(blob); blobs[url] = blob; return url; };
    document.addEventListener('click', ({ target: { download, href } }) => {
        if (!download) return;
        const reader = new FileReader();
        reader.onload = () => (window.saved = [download, reader.result]);
        reader.readAsDataURL(blobs[href]);
    });
}"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    out = tmp_path_factory.mktemp("pages") / "sweep"
    grid = ["rewards.velocity_weight=10,30", "seeds=2", "workers=1"]
    navsim.sweep([*TINY, "steps=6000", *grid, f"out={out}"])
    return out


@pytest.fixture(scope="module", params=ENGINES)
def tab(request, sweep):
    with opened(sweep, request.param) as page:
        yield page


@pytest.fixture
def page(tab):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.reload()
    settled(tab)
    return tab


def chart_of(page, title):
    return page.locator(".chart", has=page.get_by_text(title, exact=True))


def test_the_keyboard_reaches_the_legend_and_the_values(page, sweep):
    chart = chart_of(page, "reward/velocity")
    page.locator(".legend input").nth(1).focus()
    for shown in ([True, False], [True, True]):
        page.keyboard.press("Space")
        assert [line["visible"] for line in plotted(page)["reward/velocity"]] == shown
    chart.locator(".plot").focus()
    page.keyboard.press("End")
    last = [rows(f"{sweep}/rewards.velocity_weight=10/seed_{k}")[-1] for k in (0, 1)]
    value = re.search(r"=10: (\S+)", chart.locator(".reading").inner_text())[1]
    assert float(value) == approx(np.mean([row["reward/velocity"] for row in last]), rel=1e-3)


def test_a_chart_is_enlarged_and_its_values_stand_below_it(page):
    chart = chart_of(page, "reward/velocity")
    plot = chart.locator(".plot")
    chart.get_by_role("button", name="Enlarge").click()
    page.wait_for_function("document.querySelector('.enlarged .plot').layout.width > 1000")
    plot.hover()
    reading = chart.locator(".reading")
    reading.wait_for()
    box = plot.bounding_box()
    assert reading.bounding_box()["y"] >= box["y"] + box["height"] - 1


def test_the_first_screen_has_the_answer_and_a_way_to_each_section(page):
    page.locator(".picture .robot").first.wait_for()
    for part in (".headline", ".glance table", ".picture .scene"):
        assert page.locator(part).first.bounding_box()["y"] < 600
    page.get_by_role("link", name="Commands").click()
    assert 0 <= page.locator("#commands").bounding_box()["y"] < 800
    page.evaluate("history.replaceState(null, '', location.pathname); scrollTo(0, 0)")


def saved(page, name):
    page.evaluate("window.saved = null")
    page.get_by_label(name).first.click()
    filename, address = page.wait_for_function("window.saved").json_value()
    return filename, base64.b64decode(address.partition("base64,")[2])


def test_a_chart_is_saved_with_its_legend(page):
    page.evaluate(KEEP_DOWNLOADS)
    name, svg = saved(page, "Save reward/velocity as SVG")
    legend = [e.text for e in ElementTree.fromstring(svg).iter() if e.get("class") == "legendtext"]
    assert name == "reward_velocity.svg"
    assert legend == ["rewards.velocity_weight=10", "rewards.velocity_weight=30"]
    page.get_by_label("rewards.velocity_weight=30", exact=True).uncheck()
    _, svg = saved(page, "Save reward/velocity as SVG")
    assert b"weight=10<" in svg and b"weight=30<" not in svg
    name, png = saved(page, "Save reward/velocity as PNG")
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    assert (name, picture.size) == ("reward_velocity.png", (1800, 900))
    assert (0x8A, 0x63, 0xE8) in {colour for _, colour in picture.getcolors(10**6)}
    name, svg = saved(page, "Save scene as SVG")
    assert (
        name == "scene.svg" and ElementTree.fromstring(svg).find(".//*[@class='robot']") is not None
    )


def test_the_theme_changes_in_place_and_a_chart_is_saved_on_white(page):
    if page.context.browser.browser_type.name == "firefox":
        pytest.skip("its driver cannot change the theme")
    page.evaluate(KEEP_DOWNLOADS)  # which a reload would undo
    tick = page.locator(".xtick text").first
    light = tick.evaluate("text => getComputedStyle(text).fill")
    page.emulate_media(color_scheme="dark")
    assert tick.evaluate("text => getComputedStyle(text).fill") != light
    _, png = saved(page, "Save reward/velocity as PNG")
    page.emulate_media(color_scheme="light")
    assert Image.open(io.BytesIO(png)).convert("RGBA").getpixel((5, 5)) == (255, 255, 255, 255)


def test_the_keyboard_scrubs_two_replays_and_their_pay(page, sweep):
    first, second = page.locator(".player .view figcaption").all_inner_texts()
    assert "=10, episode 0" in first and "=30, episode 0" in second
    page.get_by_label("time", exact=True).focus()
    for key in ("Home", *["ArrowRight"] * 4, "ArrowLeft"):
        page.keyboard.press(key)
    assert page.locator("output").inner_text() == "step 3, 0.3 s"
    lines = [row.split("\t") for row in page.locator(".rewards tr").all_inner_texts()[1:7]]
    with np.load(sweep / "rewards.velocity_weight=10/seed_0/trajectories.npz") as episodes:
        pay = episodes["0/weighted"][:3]
    assert [name for name, *_ in lines] == [*TERMS, "total"]
    for column, paid in ((1, pay[-1]), (2, pay.sum(axis=0))):
        shown = [number_in(line[column]) for line in lines]
        assert shown == approx([*paid, paid.sum()], rel=1e-3, abs=1e-3)


def test_charts_wrap_when_the_page_narrows(page):
    for width in (1920, 960, 400):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        page.wait_for_function(
            "[...document.querySelectorAll('.js-plotly-plot')].filter((n) => n.checkVisibility())"
            ".every((plot) => Math.abs(plot.layout.width - plot.clientWidth) < 2)"
        )
        page.wait_for_function(
            "[...document.querySelectorAll('table')].every((table) => table.offsetWidth <= "
            "table.parentNode.clientWidth + 1)"
        )
        boxes = page.evaluate(
            "[...document.querySelectorAll('.svg-container')].filter((n) => n.checkVisibility())"
            ".map((node) => node.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) > 10
        for a, b in combinations(boxes, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 1


def test_after_back_the_menu_names_the_policy_that_is_drawn(page):
    def shown():
        settled(page)
        menu = page.get_by_label("policy", exact=True)
        return menu.input_value(), page.locator(".player .trail").first.get_attribute("d")

    first = shown()
    page.get_by_label("policy", exact=True).select_option(index=1)
    second = shown()
    page.goto("about:blank")
    page.evaluate("setTimeout(() => history.back())")
    page.locator(".player .trail").first.wait_for(state="attached")
    page.wait_for_timeout(500)  # a browser puts a form's values back after the page has loaded
    assert first[1] != second[1] and shown() in (first, second)


def test_a_whole_command_is_copied(page, cli):
    page.get_by_role("button", name="Copy").last.click()
    page.get_by_role("button", name="Copied").wait_for()
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").focus()
    page.keyboard.press("ControlOrMeta+v")
    cli(*shlex.split(page.locator("textarea").input_value())[1:], "out=again")
    assert read("again/result.json")["eval"]["terms"]["velocity"]["weight"] == 30
