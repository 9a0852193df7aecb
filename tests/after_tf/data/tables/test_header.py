import pytest

from after_tf.data.tables import read_table
from after_tf.errors import InputError

BODY = "".join(f"This is what customer {i} wrote to us,{'ab'[i % 2]}\n" for i in range(10))


@pytest.mark.parametrize(
    "header",
    [
        "text,label",
        "Avis du client,Humeur",
        "foo,bar",
        "0,1",
        "What did you think of our service?,Sentiment",
    ],
)
def test_a_header_is_recognised(save, header):
    table = read_table(save(f"{header}\n{BODY}"))
    assert (table.columns, table.has_header, len(table)) == (tuple(header.split(",")), True, 10)


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "Great,a\n" + BODY,
        "The first text has lost its label,\n" + BODY,
        "great,pos\nawful,neg\n" * 5,
        "".join(f"tweet_{i},user_{i},Something that was said {i} times\n" for i in range(6)),
        "How do I log in to it?,question\nIt broke on day one,complaint\nWhere is it?,question\n",
        "Short one,4.5\n" + BODY.replace(",a", ",1.5").replace(",b", ",3"),
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(save, text):
    table = read_table(save(text))
    assert (table.has_header, table.columns[:2]) == (False, ("0", "1"))
    assert len(table) == text.count("\n")


@pytest.mark.parametrize(
    "title",
    [
        "Customer survey\n",
        "Customer survey,\n,\n",
        "Reviews\n",
        "Survey, spring, all shops\n",
        "Exported,2024-01-05\nOwner,Kim\n\n",
        "# one comment\n# and another\n",
    ],
)
def test_titles_above_the_header_are_skipped_with_a_note(save, title):
    table = read_table(save(f"{title}text,label\n{BODY}"))
    assert (table.columns, len(table)) == (("text", "label"), 10)
    assert table.row_numbers[0] == title.count("\n") + 2
    assert "title" in table.notes[0]


def test_a_title_above_a_single_column_is_skipped(save):
    table = read_table(save("Spring survey\n\ntext\nfirst answer\nsecond answer\n"))
    assert table.column("text") == ["first answer", "second answer"]


def test_an_ambiguous_first_row_is_refused_until_the_caller_decides(save):
    path = save("cat,chat\ndog,chien\nbird,oiseau\n")
    with pytest.raises(InputError, match=r"row 1 .*'cat', 'chat'.*--header"):
        read_table(path)
    assert read_table(path, header=True).columns == ("cat", "chat")
    assert read_table(path, header=False).column("0") == ["cat", "dog", "bird"]
    assert read_table(path, expected_columns=["CAT"]).columns == ("cat", "chat")


def test_a_title_above_a_table_without_a_header_is_not_taken_for_one(save):
    with pytest.raises(InputError, match="if it is a title"):
        read_table(save("Spring survey\n1,The first of the texts\n0,The second of the texts\n"))


def test_expected_positions_are_not_taken_for_names(save):
    assert (
        len(
            read_table(
                save("1,The only good one of them\n0,One of the bad ones\n"),
                expected_columns=["1", "0"],
            )
        )
        == 2
    )


def test_numbers_can_be_names_beside_a_real_name(save):
    table = read_table(save("text,2022,2023,2024\nA text of some length,1,2,3\n"))
    assert table.columns == ("text", "2022", "2023", "2024")


def test_a_text_that_equals_its_columns_name_is_a_row(save):
    assert read_table(save("text,label\ntext,a\n" + BODY)).column("text")[0] == "text"


def test_a_header_alone_is_an_empty_table(save):
    table = read_table(save("foo,bar\n"))
    assert (table.columns, table.cells, len(table)) == (("foo", "bar"), ([], []), 0)


def test_blank_and_repeated_names_are_made_unique(save):
    table = read_table(save(",text,text,text.1,0\n1,a,b,c,d\n"))
    assert table.columns == ("0.1", "text", "text.2", "text.1", "0")


def test_columns_resolve_by_name_then_loosely_then_by_position(save):
    table = read_table(save("Text ,label,LABEL,0\nhello there,a,b,c\n"), header=True)
    found = [table.resolve(name) for name in ("LABEL", " text", "0", "1")]
    assert found == ["LABEL", "Text ", "0", "label"]
    with pytest.raises(InputError, match="more than one column like 'Label'"):
        table.resolve("Label")
    for missing in ("body", "4", "-1"):
        with pytest.raises(InputError, match="columns are 'Text ', 'label', 'LABEL', '0'"):
            table.column(missing)


def test_unfamiliar_names_are_recognised_above_many_small_classes(save):
    rows = "".join(f"Das hat uns Kunde {i} geschrieben,K{'aaaabbbbcdef'[i]}\n" for i in range(12))
    assert read_table(save(f"Anliegen,Bereich\n{rows}")).columns == ("Anliegen", "Bereich")


def test_a_first_row_with_a_class_of_its_own_is_shown_to_be_data_by_its_id(save):
    rows = "".join(f"TK-{i},{line}\n" for i, line in enumerate(BODY.splitlines(), 101))
    assert len(read_table(save(f"TK-100,The parcel never came to us,c\n{rows}"))) == 11


def test_a_sentence_without_spaces_is_not_taken_for_a_name(save):
    rows = "".join(f"我的第{i}个包裹到得太晚了,{'好差'[i % 2]}\n" for i in range(10))
    with pytest.raises(InputError, match="--noheader"):
        read_table(save(f"请你们尽快给我退款,中\n{rows}"))


@pytest.mark.parametrize("again", ["\ufefftext,label", '\ufeff"text","label"', "Text,Label "])
def test_the_header_of_a_joined_file_is_skipped_however_it_was_saved(save, again):
    table = read_table(save(f"text,label\n{BODY}{again}\n{BODY}"))
    assert table.column("label") == ["a", "b"] * 10


def test_joined_files_with_columns_in_another_order_are_refused(save):
    with pytest.raises(InputError, match=r"row 12: .*another order"):
        read_table(save(f"text,label\n{BODY}label,text\na,The last of the texts\n"))


def test_a_word_among_numbers_makes_a_header_of_a_question_but_not_of_a_text(save):
    rows = BODY.replace(",a", ",0").replace(",b", ",1")
    assert read_table(save(f"How did you like our new shop in town?,Note\n{rows}")).has_header
    with pytest.raises(InputError, match="--noheader"):
        read_table(save(f"I am not sure what to make of it,unsure\n{rows}"))


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("odd", ["Question,question", "Review,answer"])
def test_a_row_that_reads_like_names_is_data_below_other_data(save, header, odd):
    rows = BODY.replace(",a", ",question")
    table = read_table(save(f"text,kind\n{rows}{odd}\n{rows}"), header=header)
    assert (table.columns, len(table), table.notes) == (("text", "kind"), 21, ())


def test_qualtrics_names_its_columns_in_the_first_of_three_rows(save):
    ids = '"{""ImportId"":""QID1_TEXT""}","{""ImportId"":""QID2""}"'
    table = read_table(save(f"Q1,Q2\nComment,Topic\n{ids}\n{BODY}"))
    assert (table.columns, table.row_numbers[0], len(table)) == (("Q1", "Q2"), 4, 10)


def test_the_fences_of_a_markdown_block_are_no_rows(save):
    assert len(read_table(save(f"```csv\ntext,label\n{BODY}```\n"))) == 10
