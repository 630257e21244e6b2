"""The page in a real browser, against the command in a process of its own."""

import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from judgelab.labelling.store import LABELS_FILE, latest_labels
from tests.browser import browser, open_page  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect

COMMAND = "import typer; from judgelab.cli.labelling import label; typer.run(label)"


@pytest.fixture
def serve(records):
    started = []

    def start(*options, port=0):
        command = [sys.executable, "-c", COMMAND, records, "--port", str(port), *options]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()


def press(page, *keys):
    """Returns the (first) answer that was on the screen."""
    answer = page.locator(".answer p").first.text_content()
    for key in keys:
        page.keyboard.press(key)
    return answer


def saved(*pages):
    for page in pages:
        expect(page.locator("#saved")).to_have_text("Saved")
    return {(label.annotator, label.answer): label.value for label in latest_labels(LABELS_FILE)}


def test_two_annotators_lose_nothing_to_a_killed_server(serve, open_page):  # noqa: F811
    server, url = serve()
    pages = {name: open_page(f"{url}?annotator={name}") for name in ("ann", "bo")}
    given = {}

    def both_label(count):
        for _ in range(count):
            for name, page in pages.items():
                passes = (len(given) % 3 == 0) != (name == "bo")
                given[name, press(page, "p" if passes else "f")] = float(passes)

    both_label(4)
    server.kill()  # SIGKILL, with the last labels perhaps on their way
    server.wait()
    both_label(3)
    for page in pages.values():
        expect(page.locator("#trouble")).to_contain_text("Not saved yet")
    profile = pages["bo"].context
    pages["bo"].close()  # and one of them closes the tab on labels that are not saved

    serve(port=urlsplit(url).port)
    pages["bo"] = profile.new_page()
    pages["bo"].goto(f"{url}?annotator=bo")
    expect(pages["bo"].locator("#count")).to_have_text("7 of 12 labelled")
    both_label(5)
    assert len(given) == 24
    assert saved(*pages.values()) == given
    expect(pages["ann"].locator("#trouble")).to_be_hidden()
    expect(pages["ann"].locator("#item")).to_contain_text("Finished")


def test_giving_reasons_changing_labels_and_resuming(serve, open_page):  # noqa: F811
    _, url = serve()
    page = open_page(url)
    page.get_by_label("Your name").fill("Ann")
    page.keyboard.press("Enter")
    first = press(page, "ArrowRight", "r", *"puff", "Enter", "p")  # no skipping; a reason's letters are not labels
    second = press(page, "u")
    press(page, "ArrowLeft", "ArrowLeft")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("pass")
    assert press(page, "f") == first
    assert saved(page) == {("ann", first): 0, ("ann", second): None}
    assert latest_labels(LABELS_FILE)[0].reason == "puff"

    expect(open_page(f"{url}?annotator=ANN").locator("#count")).to_have_text("2 of 12 labelled")
    expect(open_page(f"{url}?annotator=bo").locator("#count")).to_have_text("0 of 12 labelled")


def test_a_label_that_the_disk_refuses_is_kept_and_saved_later(serve, open_page):  # noqa: F811
    page = open_page(serve("--annotator", "ann", "--scale", "1-10")[1])
    Path("data").write_text("a file where the folder should be")
    ten, one = press(page, "1", "0"), press(page, "1", "Enter")
    expect(page.locator("#trouble")).to_contain_text("Not saved yet: 2 labels")
    Path("data").unlink()
    assert saved(page) == {("ann", ten): 1, ("ann", one): 0}


def test_pairs_on_a_phone_with_markup_for_text(serve, open_page, write_records):  # noqa: F811
    answers = ["<b>bold</b> <script>document.title = 'ran'</script>", "x" * 500]
    write_records([{"system": str(at), "question": "<i>Q</i>", "answer": text} for at, text in enumerate(answers)])
    page = open_page(serve("--annotator", "ann", "--pairs")[1], width=360)
    side_a, side_b = press(page), page.locator(".answer.b p").text_content()
    assert sorted([side_a, side_b]) == answers
    assert page.locator("#item :is(b, i, script)").count() == 0
    assert page.locator("main").evaluate("main => main.scrollWidth") <= 360
    page.get_by_role("button", name="B", exact=True).click()
    assert saved(page) == {("ann", side_a): 0}
    assert latest_labels(LABELS_FILE)[0].other_answer == side_b


def test_a_double_click_labels_one_item_and_keys_work_on_any_layout(serve, open_page):  # noqa: F811
    page = open_page(serve("--annotator", "ann")[1])
    first = press(page)
    page.get_by_role("button", name="pass").dblclick(delay=60)
    second = press(page)
    page.evaluate("dispatchEvent(new KeyboardEvent('keydown', {key: 'а', code: 'KeyF'}))")
    expect(page.locator("#count")).to_have_text("2 of 12 labelled")
    assert saved(page) == {("ann", first): 1, ("ann", second): 0}


def test_a_reason_outlives_a_reload(serve, open_page):  # noqa: F811
    page = open_page(serve("--annotator", "ann")[1])
    press(page, "p")
    press(page, "r", *"draft")
    expect(page.locator("#saved")).to_contain_text("Label this item")
    page.reload()
    expect(page.locator("#reason")).to_have_value("draft")
    press(page, "f")
    press(page, "ArrowLeft", "ArrowLeft")
    press(page, "r", *"later")
    page.reload()
    saved(page)
    assert sorted(label.reason for label in latest_labels(LABELS_FILE)) == ["draft", "later"]


def test_waiting_labels_are_known_under_any_spelling_of_the_name(serve, open_page):  # noqa: F811
    url = serve()[1]
    page = open_page(f"{url}?annotator=Bob  Li")
    Path("data").write_text("a file where the folder should be")
    press(page, "p"), press(page, "f")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{url}?annotator=bob li")
    expect(page.locator("#count")).to_have_text("2 of 12 labelled")


def test_a_correction_stands_though_the_clock_was_set_back(serve, open_page):  # noqa: F811
    page = open_page(serve("--annotator", "ann")[1])
    first = press(page, "p")
    for key, value, reload in (("f", 0, False), ("p", 1, True)):
        saved(page)
        page.clock.set_fixed_time(f"200{5 - value}-01-01")
        if reload:
            page.reload()
        press(page, "ArrowLeft")
        assert (press(page, key), saved(page)) == (first, {("ann", first): value})
