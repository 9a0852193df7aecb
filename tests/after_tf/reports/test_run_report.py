import numpy as np
import pytest
from bs4 import BeautifulSoup

from after_tf.data.findings import about_rows
from after_tf.evaluation.acceptance import Outcomes
from after_tf.reports.card_text import render_card
from after_tf.reports.handing_over import with_acceptance, with_section
from after_tf.reports.model_card import model_card
from after_tf.reports.run_report import render_run_report

YES = np.array([0.1, 0.6, 0.9, 0.8, 0.3, 0.7, 0.95, 0.2])
BINARY = ("classification", ("no", "yes"), np.log(np.c_[1 - YES, YES]), [0, 0, 0, 1, 1, 1, 1, 0])


def render(run):
    return BeautifulSoup(render_run_report(**run), "html.parser")


def words(page, selector):
    return [" ".join(element.get_text(" ").split()) for element in page.select(selector)]


@pytest.fixture(scope="module")
def binary(make_run):
    return render(make_run(*BINARY))


def test_without_a_test_split_the_headline_is_dev_and_says_so(binary):
    [headline] = words(binary, "#headline")
    assert headline.startswith("0.625 dev accuracy")
    assert "0.500 baseline" in headline
    assert "chose the checkpoint" in headline
    assert "not clearly better" in headline


def test_the_headline_is_test_where_there_is_one(make_run):
    labels = np.arange(40) % 2
    page = render(make_run(*BINARY[:2], np.eye(2)[labels], labels, splits=("dev", "other", "test")))
    assert words(page, "#headline") == [
        "1.000 test accuracy 0.912 to 1.000 95% interval 0.500 baseline 40 rows"
    ]
    assert words(page, "#scores thead th")[1:] == ["test", "dev chose the checkpoint", "other"]
    assert not page.select(".mistakes")


def test_the_headline_says_when_no_answer_is_accepted_and_follows_a_new_threshold(make_run):
    run = make_run(*BINARY)
    found = {"min_precision": 0.9, "rows": 8, "on_dev": True, "rows_needed": None}
    run["metrics"] = with_acceptance(run["metrics"], found | {"min_confidence": None})
    page, dev = render_run_report(**run), run["scored"]["dev"]
    outcomes = {"dev": Outcomes.of(dev.predictions, dev.split.labels)}

    def warnings():
        (top,) = words(BeautifulSoup(page, "html.parser"), "#headline")
        assert top.startswith("0.625 dev accuracy") and "chose the checkpoint" in top
        return top.count("No answer is accepted")

    assert warnings() == 1
    for least, count in ((None, 1), (0.8, 0), (None, 1)):
        metrics = with_acceptance(run["metrics"], found | {"min_confidence": least})
        page = with_section(page, metrics, outcomes)
        assert warnings() == count


@pytest.mark.parametrize("folder", ["clients/acme", "gs://acme", "/home/acme"])
def test_the_card_that_is_shipped_names_no_folder(make_run, folder):
    run = make_run(
        *BINARY,
        source=f"{folder}/tickets.csv",
        task="tickets",
        backbone=f"{folder}/adapted",
        auxiliary=[f"{folder}/news.txt"],
        unlabelled=f"{folder}/inbox.csv",
        unlabelled_rows=9,
        teacher=f"{folder}/large",
    )
    card = render_card(run["config"], run["metrics"])
    assert "acme" not in card and "9 from inbox.csv" in card and "Teacher: large" in card


def test_the_confusion_matrix_has_a_row_for_each_label(binary):
    assert words(binary, ".matrix tbody tr") == ["no 2 2", "yes 1 3"]


def test_mistakes_come_most_confident_first_with_their_row_numbers(binary):
    assert words(binary, ".mistakes li") == [
        "Row 4 · labelled no · predicted yes · probability 0.900 text 2",
        "Row 6 · labelled yes · predicted no · probability 0.700 text 4",
        "Row 3 · labelled no · predicted yes · probability 0.600 text 1",
    ]


def test_many_classes_get_a_heat_map_and_the_commonest_confusions(make_run):
    labels = np.arange(320) % 80
    answers = labels.copy()
    answers[[7, 87, 3]] = 9, 9, 1
    names = tuple(f"c{i}" for i in range(80))
    page = render(make_run("classification", names, np.eye(80)[answers], labels))
    assert page.select('img[alt^="Confusion"]') and not page.select(".matrix")
    assert words(page, ".pairs tbody tr") == ["c7 c9 2 0.500", "c3 c1 1 0.250"]
    assert len(page.select(".classes tbody tr")) == 80


def test_multi_label_counts_outcomes_label_by_label(make_run):
    labels = np.array([[1, 0], [1, 1], [0, 0]], np.float32)
    page = render(make_run("multi_label", ("a", "b"), [[2, -2], [-3, -1], [-2, 1]], labels))
    assert words(page, ".outcomes tbody tr") == ["b 0 1 1 1", "a 1 1 0 1"]
    assert words(page, ".mistakes li") == [
        "Row 3 · labelled a b · predicted none · probability 0.953 text 1",
        "Row 4 · labelled none · predicted b · probability 0.731 text 2",
    ]


def test_regression_on_pairs_shows_a_scatter_and_the_largest_errors(make_run):
    texts = (["a", "b", "c"], ["x", "y", "z"])
    page = render(make_run("regression", (), [[1], [4], [2.5]], [1.0, 2, 3], texts))
    assert [image["alt"].split()[0] for image in page.select("img")] == ["Scatter"]
    assert words(page, ".mistakes li") == [
        "Row 3 · labelled 2.000 · predicted 4.000 · off by 2.000 b y",
        "Row 4 · labelled 3.000 · predicted 2.500 · off by 0.500 c z",
    ]


@pytest.mark.parametrize(
    "task",
    [
        ("classification", ("a", "b"), [[0, 1]], [0]),
        ("multi_label", ("a", "b"), [[-1, -1]], [[0.0, 0.0]]),
        ("regression", (), [[1]], [1.0]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_one_row_makes_a_page_without_nan(make_run, task):
    assert "nan" not in words(render(make_run(*task)), "main")[0].split()


def test_domain_curves_appear_only_if_training_recorded_them(make_run):
    plain = [{"step": 1, "task_loss": 1}, {"step": 2, "task_loss": 0.5, "dev_accuracy": 0.6}]
    adversarial = [record | {"domain_loss": 0.7, "domain_accuracy": 0.5} for record in plain]
    titles = ["Task loss", "Dev accuracy", "Domain loss", "Domain accuracy"]
    assert words(render(make_run(*BINARY) | {"history": plain}), "#training h3") == titles[:2]
    assert words(render(make_run(*BINARY) | {"history": adversarial}), "#training h3") == titles


def test_the_page_names_files_but_not_their_folders(make_run):
    source, corpus = "/home/ann/tickets.csv", "../ann/mail.txt"
    run = make_run(*BINARY, source=source, auxiliary=[corpus], backbone="/home/ann/adapted/")
    run["findings"] = [
        about_rows("blank", "1 row is blank", source, [9], "note"),
        about_rows("overlap", f"2 texts are also in {corpus}", source, [3, 5]),
    ]
    page = render(run)
    assert words(page, "#checks li") == [
        "warning In tickets.csv, 2 texts are also in mail.txt (rows 3, 5).",
        "note In tickets.csv, 1 row is blank (row 9).",
    ]
    assert "/ann/" not in words(page, "html")[0]
    assert "Backbone adapted" in words(page, "#card")[0]


def test_the_same_run_gives_the_same_page(make_run):
    assert render_run_report(**make_run(*BINARY)) == render_run_report(**make_run(*BINARY))


def test_the_model_card_states_the_limits_of_this_run_only(make_run):
    labels = np.array([0] * 150 + [1] * 150 + [2] * 3)
    run = make_run("classification", ("a", "b", "c"), 9 * np.eye(3)[labels % 2], labels)
    card = model_card(run["config"], run["metrics"])
    limits = " ".join(card.limits)
    assert "never found: 1 of 3" in limits and "no test split" in limits
    assert "not clearly better" not in limits and "is small" not in limits
    assert dict(card.settings)["Backbone"] == ("FacebookAI/roberta-base",)
    assert dict(card.settings)["Seed"] == ("0",)
