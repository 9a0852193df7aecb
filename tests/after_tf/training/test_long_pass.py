import numpy as np
import pytest

from after_tf.training import long_pass
from after_tf.training.progress import Progress


def test_a_stopped_pass_goes_on_from_its_last_part_and_says_how_long_is_left(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(long_pass, "PART_ROWS", 4)
    columns, asked = [list("0123456789"), list("9876543210")], []

    def answer(rows):
        asked.append("".join(rows[0]))
        if len(asked) == 2:
            raise KeyboardInterrupt
        return np.array(rows, int).T

    with pytest.raises(KeyboardInterrupt):
        long_pass.in_parts(answer, columns, tmp_path / "parts", Progress(quiet=True))
    found = long_pass.in_parts(answer, columns, tmp_path / "parts", Progress())
    assert found.tolist() == [[n, 9 - n] for n in range(10)]
    assert asked == ["0123", "4567", "4567", "89"]
    assert "8/10  0:00:" in capsys.readouterr().err
