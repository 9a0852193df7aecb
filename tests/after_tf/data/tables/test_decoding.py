import pytest

from after_tf.data.tables import read_table
from after_tf.errors import InputError

ASCII_ROWS = "text,label\n" + "A line with nothing special in it,1\n" * 40_000


def file_of(text):
    return f"text,label\r\n{text},1\r\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_unicode_is_recognised(save, encoding):
    table = read_table(save(file_of("Grüße 好 😀").encode(encoding)))
    assert (table.columns, table.column("text")) == (("text", "label"), ["Grüße 好 😀"])


@pytest.mark.parametrize("text", ["😀😀😀 ☃☃ →→", "cafÃ© Ã¢â‚¬â„¢", "a→b ±5°", "Acme™", "✓ ✓ ✗"])
def test_utf8_is_read_as_written_however_messy(save, text):
    assert read_table(save(file_of(text))).column("text") == [text]


@pytest.mark.parametrize(
    "text",
    ["café", "don’t", "Größe", "¿Qué pasó niño?", "Não é ótimo", "It costs £5", "“Bene”"],
)
def test_short_windows_1252_files_are_read_rightly_with_a_note(save, text):
    table = read_table(save(file_of(text).encode("cp1252")))
    assert table.column("text") == [text]
    assert "--encoding" in table.notes[0]


@pytest.mark.parametrize("word", ["naïve", "½", "crème"])
def test_one_accent_in_an_english_file_is_windows_1252(save, word):
    top = "".join(ASCII_ROWS.splitlines(keepends=True)[:30])
    table = read_table(save(f"{top}It says {word} on the box,0\n".encode("cp1252")))
    assert table.column("text")[-1] == f"It says {word} on the box"


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_late_first_accent_decides_the_encoding(save, encoding):
    table = read_table(save(f"{ASCII_ROWS}Un café à emporter,0\n".encode(encoding)))
    assert table.column("text")[-1] == "Un café à emporter"


@pytest.mark.parametrize("padding", ["", "x"])
def test_utf16_is_recognised_wherever_the_sample_ends(save, padding):
    text = padding + "😀" * 50_000
    assert read_table(save(file_of(text).encode("utf-16"))).column("text") == [text]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Очень хороший товар и быстрая доставка", "cp1251"),
        ("Przesyłka dotarła za późno, proszę o zwrot pieniędzy", "cp1250"),
        ("Şifremi değiştiremiyorum ve kargo çok geç ulaştı", "cp1254"),
        ("とても良い商品です。", "shift_jis"),
        ("质量真的很差，请尽快给我退款", "gbk"),
    ],
)
def test_the_windows_code_pages_of_other_regions_are_recognised(save, text, encoding):
    assert read_table(save(file_of(f'"{text}"').encode(encoding))).column("text") == [text]


def test_any_other_encoding_can_be_named(save):
    path = save(file_of("Größe").encode("mac_roman"))
    assert read_table(path, encoding="mac_roman").column("text") == ["Größe"]


def test_a_bad_byte_after_the_sample_is_refused_with_its_line(save):
    content = ("text,label\n" + "A good café today,1\n" * 12_000).encode() + b"caf\xe9,0\n"
    with pytest.raises(InputError, match=r"line 12002.*--encoding"):
        read_table(save(content))


def test_bytes_that_are_no_text_are_refused(save):
    with pytest.raises(InputError, match="not text"):
        read_table(save(bytes(range(256)) * 4))


def test_a_wrong_encoding_is_refused_with_the_line(save):
    with pytest.raises(InputError, match=r"not valid utf-8 at line 2\."):
        read_table(save(file_of("café").encode("cp1252")), encoding="utf-8")


@pytest.mark.parametrize("encoding", ["klingon", "zlib"])
def test_an_unknown_encoding_is_refused(save, encoding):
    with pytest.raises(InputError, match="not a known encoding"):
        read_table(save(file_of("a")), encoding=encoding)


def test_a_byte_order_mark_is_dropped_under_a_named_encoding(save):
    path = save(file_of("a").encode("utf-8-sig"))
    assert read_table(path, encoding="utf-8").columns == ("text", "label")


@pytest.mark.parametrize(
    "text",
    [
        "die Größe für Köln",
        "voilà à la",
        "Очень хороший товар",
        "don’t “go” 😀",
        "とても良い商品です。",
    ],
)
def test_one_stray_byte_does_not_garble_the_other_rows_of_utf8(save, text):
    rows = f"{text},1\n".encode() * 20
    table = read_table(save(b"text,label\n" + rows + b"caf\xe9,0\n" + rows))
    assert table.column("text").count(text) == 40


@pytest.mark.parametrize(
    ("texts", "encoding"), [(["Ні", "Дуже добре", "Так"], "cp1251"), (["平顺省"], "gb18030")]
)
def test_a_word_whose_bytes_could_be_utf8_stays_as_written(save, texts, encoding):
    path = save("\n".join(texts).encode(encoding), "a.txt")
    assert read_table(path, encoding=encoding).cells == (texts,)
