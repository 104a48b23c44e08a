import csv
import shutil

import pytest
from reporting.runs import run

from pansynth.errors import UserError
from pansynth.reporting.page import write_report

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = """</script><b id="bold">it's</b> <a href="#top">"A" & B</a> %{y} {{ 7 * 7 }}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Open the report of some runs. It must load nothing but itself, and raise no error."""
    page = browser.new_page(offline=True, viewport={"width": 1400, "height": 900})
    faults, report = [], tmp_path / "report.html"
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url != report.as_uri() and faults.append(request.url))

    def show(runs, budgets=()):
        write_report(runs, list(budgets), report)
        page.goto(report.as_uri())
        return page

    yield show
    page.close()
    assert faults == []


def column(page, title):
    place = page.locator("#runs th").all_text_contents().index(title) + 1
    return page.locator(f"#runs td:nth-child({place})").all_text_contents()


def test_a_sweep_can_be_read_sorted_and_downloaded(show, tmp_path):
    errors = {1: 0.07, 3: 0.042, 10: 0.04}
    runs = [
        run(epsilon, error / (1 + part), fraction=part)
        for epsilon, error in errors.items()
        for part in (0.1, 0.5)
    ]
    runs += [run(privacy="none", fraction=0.1, plots={}), run(5, status="failed")]
    page = show(runs, ["Together they spend ε = 17."])

    assert page.inner_text(".choice h2") == "Release dp-3-0.5-0"
    assert "outside the guarantee" in page.inner_text(".choice")
    assert page.inner_text(".budget") == "Together they spend ε = 17."
    assert page.inner_text(".unfinished") == "dp-5-0.2-0: failed"
    titles = page.locator("#runs th").all_text_contents()
    assert titles[:5] == ["Run", "privacy.name", "dataset.public_fraction", "privacy.epsilon", "Guarantee"]
    assert page.locator(".plot:visible").count() == page.locator(".plot:visible:has(.trace)").count() == 13

    for expected in (["1", "1", "3", "3", "10", "10", "–"], ["10", "10", "3", "3", "1", "1", "–"]):
        page.click("#runs th:has-text('privacy.epsilon')")
        assert column(page, "privacy.epsilon") == expected

    page.click("#runs a:text('dp-10-0.1-0')")
    assert "0.0364" in page.inner_text(".detail:visible table")
    assert page.locator(".detail:visible .plot:has(.trace)").count() == 7

    with page.expect_download() as download:
        page.click("#csv")
    assert download.value.path().read_bytes() == (tmp_path / "report.csv").read_bytes()


def test_names_stay_text(show):
    runs = [
        run(name=MARKUP, settings={MARKUP: MARKUP}, curves={MARKUP: [[0, 1], [1, 2]]}),
        run(settings={MARKUP: 1}),
    ]
    page = show(runs, [MARKUP])
    assert MARKUP in column(page, "Run")
    assert MARKUP in column(page, MARKUP)
    curve = page.locator("figure", has=page.get_by_text(MARKUP, exact=True)).locator(".plot")
    curve.evaluate("plot => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: 0}])")
    assert MARKUP in curve.locator(".hoverlayer").text_content()
    assert page.locator("#bold, a[href='#top'], svg a").count() == 0


def test_a_windows_epsilon_is_labelled_and_not_offered_for_release(show):
    page = show([run(epsilon, privacy="dp_window", open=False) for epsilon in (3, 9)])
    assert page.inner_text(".choice h2") == "No run can be released"
    assert "Do not share" in page.inner_text("header")
    texts = page.locator(".cohort .xtick, #pick option, figcaption:has-text('epsilon')").all_text_contents()
    assert all(
        "window" in text for text in [*texts, *column(page, "privacy.epsilon"), *column(page, "Guarantee")]
    )
    assert len(texts) > 4


def test_cohorts_are_judged_apart_and_bare_runs_still_show(show):
    bare = run(9, cohort="other", plots={}, curves={})
    bare.metrics.clear()
    page = show([run(), bare])
    assert page.locator(".choice h2 .name").all_text_contents() == ["dp-3-0.2-0", "dp-9-0.2-0"]
    assert show([run(status="running", privacy="none")]).inner_text(".unfinished").endswith("running")


def test_the_csv_holds_every_run_and_no_formula(tmp_path):
    names = ["=1+1", " @SUM(A1)", "-2,\n3", "\tplain"]
    runs = [run(name=name, settings={"+key": name}, metrics={"gap": -0.5}) for name in names]
    write_report([*runs, run(9, privacy="dp_window", status="failed")], [], tmp_path / "page.html")
    with (tmp_path / "page.csv").open(newline="") as stream:
        *rows, failed = csv.DictReader(stream)
    assert {(row["run"], row["'+key"], row["gap"]) for row in rows} == {
        (f"'{n}", f"'{n}", "-0.5") for n in names
    }
    assert (failed["status"], failed["epsilon"], failed["epsilon_unit"]) == ("failed", "8.99", "window")


def test_damaged_plots_are_named(tmp_path):
    with pytest.raises(UserError, match=r"dp-3-0.2-0/plots\.json"):
        write_report([run(plots={"synthetic": {"pca": 1}})], [], tmp_path / "report.html")
    assert list(tmp_path.iterdir()) == []
