import csv
import gzip
import io
import random

import pandas as pd
import pytest

from after_tf.data.tables import read_table
from after_tf.errors import InputError

ROWS = [
    ["Good coffee, slow service", "pos"],
    ['She said "never again" and left', "neg"],
    ["NA", "neg"],
    ["Dear team,\nthanks a lot,\nSam", "pos"],
    ["  cheap; cheerful | fine  ", "pos"],
    ["null", "neg"],
]


def rows(table):
    return [list(row) for row in zip(*table.cells, strict=True)]


def as_csv(table, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **options}).writerows(table)
    return text.getvalue()


def filler(count, separator):
    return "".join(f"An ordinary line number {i}{separator}{i % 2}\n" for i in range(count))


@pytest.mark.parametrize("name", ["data.csv", "data.tsv", "data.txt", "data.json", "data"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_separator_and_quoting_are_told_by_content(save, name, delimiter, quoting):
    text = as_csv([["text", "label"], *ROWS], delimiter=delimiter, quoting=quoting)
    table = read_table(save(text, name))
    assert table.columns == ("text", "label")
    assert rows(table) == ROWS


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_any_line_end_gives_the_same_rows(save, end):
    plain = [row for row in ROWS if "\n" not in row[0]]
    text = as_csv([["text", "label"], *plain], lineterminator=end)
    assert rows(read_table(save(text))) == plain
    assert rows(read_table(save(text.rstrip()))) == plain


def test_gzip_is_told_by_content(save):
    assert rows(read_table(save(gzip.compress(as_csv(ROWS).encode())))) == ROWS


def test_row_numbers_are_spreadsheet_rows_and_skipped_rows_are_noted(save):
    table = read_table(save('Survey,\n,\ntext,label\n"a\nb",1\n\nc,0\ntext,label\nd,1\n'))
    assert rows(table) == [["a\nb", "1"], ["c", "0"], ["d", "1"]]
    assert list(table.row_numbers) == [4, 6, 8]
    assert table.notes == (
        "A quoted text spans several lines: row 4.",
        "Skipped as a title above the header: row 1.",
        "Skipped as blank: rows 2, 5.",
        "Skipped as a repeat of the header: row 7.",
    )


def test_a_sep_line_sets_the_separator_and_has_no_row_number(save):
    table = read_table(save("sep=;\ntext;label\na,b,c;1\n"))
    assert (rows(table), list(table.row_numbers)) == ([["a,b,c", "1"]], [2])


def test_semicolons_win_over_decimal_commas(save):
    table = read_table(save("Das war ein guter Tag;0,5\nNie wieder in dieses Haus;1,25\n"))
    assert table.column("1") == ["0,5", "1,25"]


def test_spaces_after_every_separator_are_padding(save):
    table = read_table(save('id, text, label\n1, "Hi, you", pos\n2, Go away, neg\n'))
    assert table.columns == ("id", "text", "label")
    assert rows(table) == [["1", "Hi, you", "pos"], ["2", "Go away", "neg"]]


def test_backslash_escaped_quotes_are_unescaped(save):
    table = read_table(save('text,label\n"Say \\"hi\\", then go",1\nplain,0\n'))
    assert table.column("text") == ['Say "hi", then go', "plain"]


def test_short_rows_are_padded_and_noted(save):
    table = read_table(save("text,label\nfirst one,1\nsecond one\nthird one,0\n"))
    assert table.column("label") == ["1", "", "0"]
    assert table.notes == ("Fewer cells than columns, so the rest are empty: row 3.",)


@pytest.mark.parametrize("header", ["text,label", "text,label,,"])
def test_trailing_separators_add_no_column(save, header):
    table = read_table(save(f"{header}\none text,1,,\nanother text,0,,\n"))
    assert (table.columns, table.notes) == (("text", "label"), ())


def test_a_remark_beside_a_late_row_gets_a_column(save):
    table = read_table(save("text,label\n" + filler(1500, ",") + "Odd one,1,ask Kim\n"))
    assert table.columns == ("text", "label", "2")
    assert rows(table)[-1] == ["Odd one", "1", "ask Kim"]


@pytest.mark.parametrize(
    "text",
    [
        "text,label\n" + filler(8, ",") + "Nice, but slow,1\n",
        "text,label\n" + filler(8, ",") + "I give it 2,5,1\n",
        "text,label,note\n" + filler(8, ",").replace("\n", ",\n") + "Nice, but slow,1,\n",
        "label,text\n" + "".join(f"1,Text number {i} here\n" for i in range(8)) + "0,Nice, but\n",
    ],
)
def test_an_unquoted_separator_is_refused_rather_than_shifting_the_row(save, text):
    with pytest.raises(InputError, match=r"row 10: .* double quotes"):
        read_table(save(text))


def test_row_names_without_a_header_cell_become_an_unnamed_column(save):
    table = read_table(save('"text"\t"label"\n"1"\t"so good"\t1\n"2"\t"so bad"\t0\n', "r.tsv"))
    assert table.columns == ("0", "text", "label")
    assert table.column("text") == ["so good", "so bad"]


@pytest.mark.parametrize(
    "texts",
    [
        ['"Never closed', "between", "after"],
        ['"Opens here', "between", 'and closes here"'],
        ['"Opens here', 'and closes on the next line"'],
        ['"Whole quotation."', 'He said "yes" twice', '"Stop" she said'],
    ],
)
@pytest.mark.parametrize("separator", ["\t", ","])
def test_stray_quotes_deep_in_an_unquoted_file_merge_nothing(save, texts, separator):
    tail = "".join(f"{text}{separator}1\n" for text in texts)
    table = read_table(save(f"text{separator}label\n" + filler(3000, separator) + tail))
    assert table.column("text")[3000:] == texts


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("closer", ["", 'a 5 inch nail, or 5"'])
def test_a_stray_quote_in_a_quoted_file_is_refused_with_its_row(save, separator, closer):
    top = as_csv([["text", "label"], ["two\nlines", 1], ['a "b"', 0]], delimiter=separator)
    tail = f'"Oops{separator}1\n' + filler(3, separator) + f"{closer}{separator}0\n"
    with pytest.raises(InputError, match="row 2004: "):
        read_table(save(top + filler(2000, separator) + tail))


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("between", [0, 5])
def test_stray_quotes_merge_nothing_among_labels_not_seen_before(save, separator, between):
    texts = ['"Opens here', *(f"Between {i}" for i in range(between)), 'closes here"']
    top = "".join(f"Early text number {i}{separator}early\n" for i in range(1500))
    tail = "".join(f"{text}{separator}late\n" for text in texts)
    table = read_table(save(f"text{separator}label\n{top}{tail}"))
    assert table.column("text")[1500:] == texts


def test_a_quoted_text_whose_lines_each_have_one_tab_stays_whole(save):
    table = read_table(save("text\tlabel\n" + filler(9, "\t") + '"Name:\tKim\nThanks"\t1\n'))
    assert rows(table)[9:] == [["Name:\tKim\nThanks", "1"]]


def test_a_tsv_whose_first_quoted_cell_comes_late_is_unquoted(save):
    tail = as_csv([["tab\there", 1], ["line\nbreak", 0], ['"q"', 1]], delimiter="\t")
    table = read_table(save("text\tlabel\n" + filler(3000, "\t") + tail, "late.tsv"))
    assert table.column("text")[3000:] == ["tab\there", "line\nbreak", '"q"']


def test_a_cell_longer_than_the_csv_modules_default_limit_is_read(save):
    text = "word, " * 50_000
    assert read_table(save(as_csv([["text", "label"], [text, 1]]))).column("text") == [text]


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_what_pandas_writes_is_read_back_exactly(tmp_path, separator):
    pieces = ["word", "other", " ", " ", ",", ", ", ";", '"', "\n", "\t", "é", "'", "\\", "@"]
    generator = random.Random(0)
    for _ in range(60):
        count = generator.choice([1, 3, 10, 40])
        texts = ["x" + "".join(generator.choices(pieces, k=6)) for _ in range(count)]
        labels = [generator.choice(["pos", "neg"]) for _ in texts]
        frame = pd.DataFrame({"text": texts, "label": labels})
        frame.to_csv(tmp_path / "data.csv", sep=separator, index=generator.random() < 0.5)
        table = read_table(tmp_path / "data.csv")
        assert (table.column("text"), table.column("label")) == (texts, labels)


@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, world", "Yes, please", "No, thanks", "Well, maybe"],
        [f"Line {i}, with a comma" for i in range(20)],
        ['"An opening quote', "a line between", 'a closing quote"', '"Whole."'],
        ["text 0", "text 1", "text 2"],
        ["It cost 1,000 dollars", "They sold 2,500 units", "Only 7,000 came"],
        ["[music] hello there", '["sic"] he wrote', "{braces} too"],
        ["write to kim@example.com", "or to lee@example.com", "or jo@example.com"],
        ["thanks @support", "still waiting @support", "hello @support"],
        ["one\ttab", "form\x0cfeed and\u2028separator", "plain line"],
    ],
)
def test_plain_text_is_one_column_of_lines(save, lines):
    table = read_table(save("\n".join(lines), "corpus.txt"))
    assert (table.columns, table.has_header, table.cells) == (("0",), False, (lines,))


@pytest.mark.parametrize("cell", ["Hello, world", '"Hello, world"'])
def test_a_csv_of_one_column_keeps_its_commas(save, cell):
    table = read_table(save(f"text\n{cell}\nYes, please\nBye\n"))
    assert table.column("text") == ["Hello, world", "Yes, please", "Bye"]


def test_lines_that_end_in_a_label_are_split_at_the_last_at_sign(save):
    text = "Sales rose , it said .@positive\nMail ir@firm.fi for more .@neutral\nFlat .@neutral\n"
    assert rows(read_table(save(text, "sentences.txt"))) == [
        ["Sales rose , it said .", "positive"],
        ["Mail ir@firm.fi for more .", "neutral"],
        ["Flat .", "neutral"],
    ]
