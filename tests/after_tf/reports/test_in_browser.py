import html
import json

import numpy as np
import pytest
from bs4 import BeautifulSoup

from after_tf.data.findings import about_rows
from after_tf.reports.run_report import render_run_report
from tests import browser

pytestmark = pytest.mark.slow

NAMES = ('"><u>label</u>', "$x^$ &amp; {{ 7 * 7 }}", "日本語", "שלום", "long" * 60)
TEXTS = [
    "<script>document.title = 'ran'</script>",
    "<img src=missing.png><u>under</u>",
    "</p></li></details><!-- <style>body { display: none }</style>",
    "مرحبا بالعالم",
    "w" * 5000,
    "half a pair \ud83d",
]
# The report allows no script, so a page around it does the measuring.
FRAME = """<meta charset="utf-8"><iframe width="360" srcdoc="%s"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  all("details").forEach(details => details.open = true);
  const script = page.createElement("script");
  script.textContent = "document.title = 'ran'";
  const strays = all("script, u, link, body style").length;
  page.body.append(script);
  document.querySelector("pre").textContent = JSON.stringify({
    strays,
    title: page.title,
    texts: all(".text").map(text => text.innerText),
    directions: all(".text").map(text => frames[0].getComputedStyle(text).direction),
    names: all(".classes tbody th").map(name => name.innerText),
    checks: all("#checks li").map(check => check.innerText),
    images: all("img").map(image => [image.src.slice(0, 5), image.naturalWidth > 0]),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
}</script>"""


@pytest.fixture(scope="module")
def shown(make_run, tmp_path_factory):
    """What Chromium makes of a report full of awkward text, at a phone's width."""
    labels = np.arange(len(TEXTS)) % len(NAMES)
    logits = np.eye(len(NAMES))[labels - 1] * np.arange(len(TEXTS), 0, -1)[:, None]
    run = make_run("classification", NAMES, logits, labels, (TEXTS,), source="<u>a.csv")
    run["history"] = [{"step": 1, "task_loss": 1, "domain_loss": 0.7, "domain_accuracy": 0.5}]
    run["findings"] = [about_rows("label", f"{NAMES[0]} is rare", "<u>a.csv", [2])]
    folder = tmp_path_factory.mktemp("browser")
    page = folder / "frame.html"
    page.write_text(FRAME % html.escape(render_run_report(**run)), encoding="utf-8")
    return json.loads(
        BeautifulSoup(browser.rendered(page.as_uri(), folder), "html.parser").pre.text
    )


def test_html_in_texts_labels_and_file_names_stays_text(shown):
    assert shown["texts"] == [*TEXTS[:4], "w" * 500 + "…", "half a pair ?"]
    assert shown["names"] == list(NAMES)  # All are equally bad, and the first has the most rows.
    assert shown["checks"] == [f"warning In <u>a.csv, {NAMES[0]} is rare (row 2)."]
    assert shown["strays"] == 0


def test_the_page_runs_no_script(shown):
    assert shown["title"] == "tickets · after_tf"


def test_arabic_runs_right_to_left(shown):
    assert shown["directions"][2:4] == ["ltr", "rtl"]


def test_every_plot_is_inside_the_page_and_loads(shown):
    assert shown["images"] == [["data:", True]] * 5


def test_long_words_do_not_widen_the_page_on_a_phone(shown):
    assert shown["overflow"] == 0
