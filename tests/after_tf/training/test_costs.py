from after_tf.training.costs import quicker_choice

SST2_TOKENS = 3 * 67349 * 65


def test_a_run_of_hours_names_a_quicker_backbone():
    advice = quicker_choice(SST2_TOKENS, layers=12, width=768, matmul_rate=5e11)
    assert "hours" in advice and "--backbone=minilm" in advice


def test_only_smaller_backbones_are_named():
    advice = quicker_choice(10 * SST2_TOKENS, layers=6, width=384, matmul_rate=5e11)
    assert "minilm" not in advice and "bert-tiny" in advice


def test_a_short_run_gets_no_advice():
    assert quicker_choice(200 * 1000, layers=12, width=768, matmul_rate=5e11) is None
