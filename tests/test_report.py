import base64
import re
import shutil
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.linear_model import LogisticRegression

import lpq
from tests.clinic import clinic

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ODD = "<script>alert(1)</script> {{ 7*7 }} $x^$ & 血糖"
HEADINGS = ["Summary", "Effects", "Prototypes", "Validation", "Findings", "Data", "Worst mistakes"]
HEADINGS += ["What the model does not tell", "Versions"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    X, y = clinic(150)
    X = X.rename(columns={"marker": ODD}).replace({"west": "<b>west</b>"})
    X.index, y = [f"<i>P{i}" for i in range(150)], np.where(y == "ill", "<img src=x>", y)
    path, before = tmp_path_factory.mktemp("report") / "report.html", pyplot.get_fignums()
    result = lpq.report(lpq.GRLVQ(), X, y, path, title=ODD, threshold=0.3, cv=3, verbose=False)
    assert pyplot.get_fignums() == before
    return path, result


def test_it_holds_the_figures_and_the_worst_mistake(written):
    path, result = written
    page = unescape(path.read_text("utf-8"))
    assert re.findall("<h2>(.*?)</h2>", page) == HEADINGS
    assert f"{result.accuracy:.1%}" in page
    assert "{:.3f} to {:.3f}".format(*result.auc_interval) in page
    rates = result.rates(0.3).rows(0)
    assert f"{rates['ppv']:.2f} ({rates['ppv_low']:.2f} to" in page
    found = pd.DataFrame(result.predictions)
    own = found["probability healthy"].where(found["true"] == "healthy", found.iloc[:, -2])
    assert (
        re.search("(?s)Worst mistakes</h2>.*?<td>(<i>P.*?)</td>", page)[1]
        == found["row"][own.argmin()]
    )
    assert f"<td>{lpq.__version__}</td>" in page


def test_users_text_stays_text_in_the_pictures(written):
    encoded = re.findall('base64,(.*?)"', written[0].read_text("utf-8"))
    pictures = [ElementTree.fromstring(base64.b64decode(unescape(each))) for each in encoded]
    assert "<img src=x>" in "".join(pictures[-3].itertext())
    effects = "".join(text for picture in pictures[:-3] for text in picture.itertext())
    assert "血糖" in effects
    assert "<b>west</b>" in effects


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_chromium_shows_it_whole_on_a_desktop_and_on_a_phone(written):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, events = browser.new_page(), []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(written[0].as_uri())
        for width in 1280, 360:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            sizes = page.evaluate("[...document.images].map(i => [i.naturalWidth, i.width])")
            assert len(sizes) > 5
            assert np.min(sizes) > 280
        assert page.inner_text("h1") == page.title() == ODD
        assert page.locator("script, b, i").count() == 0
        assert [each for each in events if not each.startswith("data:")] == [written[0].as_uri()]
        browser.close()


def test_a_spectrum_is_reported_in_bands(tmp_path):
    y, x = np.arange(24) % 2, np.arange(900, 1100, 2)
    X = np.outer(y, abs(x - 1000) < 15) + 0.2 * np.random.default_rng(0).normal(size=(24, 100))
    model = lpq.GRLVQ().fit(X := pd.DataFrame(X, columns=x), y)
    lpq.report(model, X, y, tmp_path / "a.html", cv=2, verbose=False)
    assert re.search(r"the bands 98\d to 101\d", (tmp_path / "a.html").read_text("utf-8"))


def test_a_regressor_is_reported_with_its_errors(tmp_path):
    X = clinic(120)[0]
    y = X["age"] + np.random.default_rng(0).normal(size=120) + 30 * (np.arange(120) == 77)
    result = lpq.report(lpq.Regressor(), X, y, tmp_path / "a.html", cv=3, verbose=False)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert re.findall("<h2>(.*?)</h2>", page) == HEADINGS
    assert f"(RMSE) was {result.pooled['model'][1]:.3g}" in page
    assert re.search(r"(?s)<h2>Worst mistakes.*?<td.*?>(.*?)</td>", page)[1] == "77"
    assert re.search(r"<td>age</td>.*<td>rises</td><td>rises</td>", page)


def test_a_regression_on_unevenly_named_channels_shows_the_spectrum_and_its_effects(tmp_path):
    random, x = np.random.default_rng(0), (950 + 1.35 * np.arange(120)).round()
    amounts = random.random((30, 4))
    X = amounts @ np.exp(-(((x - [[980], [1020], [1060], [1100]]) / 9) ** 2)) + x / 100
    X = pd.DataFrame(X + 0.01 * random.normal(size=X.shape), columns=x)
    lpq.report(lpq.Regressor(), X, amounts[:, 1], tmp_path / "a.html", cv=2, verbose=False)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert re.search(r"the bands 10[01]\d to 10[23]\d", page)
    assert "typical spectrum" in page


def test_a_new_cohort_is_reported_on_with_the_given_model(tmp_path):
    (X, y), (new, truth), path = clinic(200), clinic(150, 1), tmp_path / "a.html"
    model, new = lpq.GRLVQ().fit(X, y), new.assign(age=new["age"] + 10)
    lpq.report(model, new, truth, path)
    page = path.read_text("utf-8")
    assert "never saw, without refitting" in page
    assert f"right in {model.score(new, truth):.1%}" in page
    assert "differ from the training rows in age." in page
    assert "<h2>How these rows differ</h2>" in page
    assert "anew" not in page


def test_a_flood_of_gaps_counts_as_a_shift(tmp_path):
    (X, y), (new, truth), path = clinic(200), clinic(150, 1), tmp_path / "a.html"
    lpq.report(lpq.GRLVQ().fit(X, y), new.assign(age=new["age"].mask(new.index > 30)), truth, path)
    assert "differ from the training rows in age" in path.read_text("utf-8")


def test_slips_show_before_the_validation(tmp_path):
    X, y = np.arange(20.0).reshape(10, 2), np.arange(10) % 2
    with pytest.raises(FileNotFoundError, match="no folder"):
        lpq.report(lpq.GLVQ(), X, y, tmp_path / "absent/a.html")
    with pytest.raises(TypeError, match="report needs an lpq model"):
        lpq.report(LogisticRegression(), X, y, tmp_path / "a.html")
    assert not list(tmp_path.iterdir())
