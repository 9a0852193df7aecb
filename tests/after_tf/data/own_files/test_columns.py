import pytest

from after_tf.data.catalogue.named_tasks import TASKS
from after_tf.data.own_files import find_text_columns
from after_tf.data.tables import read_table
from after_tf.errors import InputError

N = 60
TOPICS = ["billing", "delivery", "account"] * 20
PROSE = [f"A second and quite different text, the one of row {i}." for i in range(N)]
NOT_LABELS = {
    "ticket_id": [1000 + i for i in range(N)],
    "customer_id": [i % 5 for i in range(N)],
    "vote_count": [i % 3 for i in range(N)],
    "opened": [f"2024-01-0{1 + i % 3}" for i in range(N)],
    "closed": [f"{1 + i % 3} Jan 2024" for i in range(N)],
    "built": [2020 + i % 3 for i in range(N)],
    "replies": [i % 25 for i in range(N)],
}


def test_columns_with_unfamiliar_names_are_found_by_content(write, load):
    path = write(text=None, Nr=range(N), Bereich=TOPICS, Anliegen=PROSE)
    task = load(path, header=True).task
    assert (task.text_columns, task.label_column) == (("Anliegen",), "Bereich")


def test_text_without_spaces_is_found(write, load):
    texts = [f"这个产品的质量非常好我买了{i}个" for i in range(N)]
    path = write(names=False, text=None, a=["好", "差"] * 30, b=texts)
    assert load(path).task.text_columns == ("1",)


@pytest.mark.parametrize("name", NOT_LABELS)
def test_ids_counts_and_dates_are_never_taken_for_the_label(write, load, name):
    with pytest.raises(InputError, match=f"'{name}'; pass --label_column"):
        load(write(**{name: NOT_LABELS[name]}))


def test_two_plausible_labels_are_not_guessed_between(write, load):
    path = write(category=TOPICS, priority=["low", "high"] * 30)
    with pytest.raises(InputError, match=r"label: 'category', 'priority'.*--label_column"):
        load(path)
    assert load(path, label_column="2").task.label_names == ("high", "low")


def test_two_plausible_texts_are_not_guessed_between(write, load):
    path = write(text=None, complaint=PROSE, reply=PROSE[::-1], label=TOPICS)
    with pytest.raises(InputError, match=r"'complaint', 'reply'.*--text_columns"):
        load(path)
    assert load(path, text_columns=("Reply", "0")).task.text_columns == ("reply", "complaint")


def test_a_text_column_that_is_passed_over_is_named(write, load, found):
    data = load(write(title=PROSE, label=TOPICS))
    assert "'title'" in found(data.findings, "unused_text").message


@pytest.mark.parametrize("pair", [("premise", "hypothesis"), ("text_a", "text_b"), ("q1", "q2")])
def test_columns_named_as_two_of_a_kind_make_a_pair(write, load, pair):
    path = write(text=None, **{pair[1]: PROSE, pair[0]: PROSE[::-1]}, label=TOPICS)
    assert load(path).task.text_columns == pair


def test_the_label_cannot_be_a_text_too(write, load):
    with pytest.raises(InputError, match="both a text and the label"):
        load(write(label=TOPICS), text_columns=("text", "label"), label_column="label")


def test_the_task_is_named_safely_after_its_file(write, load):
    assert load(write("-Q1: my tickets?.csv", label=TOPICS)).task.name == "Q1_my_tickets"


def test_a_position_is_not_carried_to_another_layout(write, load):
    task = load(write(names=False, text=None, a=TOPICS, b=PROSE)).task
    assert task.text_columns == ("1",)
    swapped = read_table(write(names=False, text=PROSE, a=TOPICS))
    assert find_text_columns(swapped, task, None) == ("0",)
    wider = read_table(write(names=False, text=None, a=TOPICS, b=PROSE, c=PROSE))
    with pytest.raises(InputError, match="--text_columns"):
        find_text_columns(wider, task, None)


def test_a_position_holds_in_the_trained_layout(write, load):
    path = write(names=False, text=None, a=TOPICS, b=PROSE, c=PROSE)
    task = load(path, text_columns=("2",)).task
    assert find_text_columns(read_table(path), task, None) == ("2",)


def test_a_model_gets_as_many_texts_as_it_was_trained_on(write):
    pairs = read_table(write(text=None, sentence1=PROSE, sentence2=PROSE))
    assert find_text_columns(pairs, TASKS["mrpc"].task, None) == ("sentence1", "sentence2")
    with pytest.raises(InputError, match="takes one text"):
        find_text_columns(pairs, TASKS["sst2"].task, None)
    with pytest.raises(InputError, match="takes a pair"):
        find_text_columns(pairs, TASKS["mrpc"].task, ["sentence1"])


@pytest.mark.parametrize(("name", "filled"), [("Bereich", 9), ("category", 0)])
def test_a_label_still_to_be_filled_in_does_not_yield_to_another_column(write, load, name, filled):
    path = write(Land=["DE", "FR"] * 30, **{name: TOPICS[:filled] + [""] * (N - filled)})
    with pytest.raises(InputError, match=f"label: 'Land', '{name}'"):
        load(path)


def test_a_language_is_the_label_only_if_nothing_else_is(write, load):
    languages = ["en", "de"] * 30
    assert load(write(language=languages)).task.label_column == "language"
    assert load(write(language=languages, team=TOPICS)).task.label_column == "team"


def test_yes_or_no_beside_a_question_is_its_label_unless_there_is_another(write, load):
    columns = {"text": None, "question": PROSE, "answer": ["yes", "no"] * 30}
    assert load(write(**columns)).task.label_column == "answer"
    assert load(write(**columns, label=TOPICS)).task.text_columns == ("question", "answer")


def test_a_thai_label_is_not_taken_for_a_sentence(write, load):
    texts = [f"พัสดุมาถึงช้ามากต้องการเงินคืน {i}" for i in range(6)]
    path = write(names=False, text=texts, label=["ร้องเรียน", "สอบถาม"] * 3)
    assert load(path).task.text_columns == ("0",)


@pytest.mark.parametrize("reply", ["replyContent", "Developer Reply Text", "agent_response"])
def test_a_reply_is_not_taken_for_the_text(write, load, reply):
    path = write(text=None, content=["Great", "Too slow"] * 30, **{reply: PROSE}, label=TOPICS)
    assert load(path).task.text_columns == ("content",)


def test_a_text_that_most_rows_lack_yields_to_one_that_all_have(write, load):
    sparse = [f"{text} {text} {text}" if i % 3 == 0 else "" for i, text in enumerate(PROSE)]
    path = write(text=None, Summary=PROSE, Description=sparse, label=TOPICS)
    assert load(path).task.text_columns == ("Summary",)


def test_a_short_text_is_not_passed_over_for_a_longer_column(write, load):
    path = write(text=None, review=[f"Fine {i}" for i in range(N)], Antwort=PROSE, label=TOPICS)
    with pytest.raises(InputError, match="--text_columns"):
        load(path)
