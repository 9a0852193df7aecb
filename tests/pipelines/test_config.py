import subprocess
import sys
from pathlib import Path

import pytest

from after_tf.data.own_files import load_files
from after_tf.errors import InputError
from components.sources import Sources
from pipelines.config import PipelineConfig, read_config
from pipelines.definition import define

BASE = "root: r\nserving_dir: s\ntrain:\n  train_file: d.csv\n"
EXAMPLES = Path(__file__).parents[2] / "pipelines/examples"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "p.yaml").write_bytes(text.encode(encoding))
    return read_config(tmp_path / "p.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "gates: {}", "gates is not a known key. Did you mean gate?"),
        (BASE + "gates:", "gates is not a known key."),
        (BASE + "  epoch: 2", "train.epoch is not a known key. Did you mean epochs?"),
        (BASE + "gate: {zzz: 1}", "The keys there are metric, floor"),
        (BASE + "gate: {margin: -1}", "gate.margin must be 0 or more"),
        (BASE + "gate: {floor: high}", "gate.floor cannot be 'high'"),
        (BASE + "gate: {accept_labels: spam}", "must be a list, such as [spam]"),
        (BASE + "gate: {accepted_share: 0.5}", "need train.min_precision"),
        (BASE + "onnx: true", "'float32' or 'int8'"),
        (BASE + "gate: 3", "gate must be a section"),
        (BASE + "validator: {lost_rows: 5}", "between 0 and 1"),
        (BASE + "  batch_size: 0", "train.batch_size must be a whole number above 0"),
        (BASE + "  output_dir: x", "train.output_dir has no place"),
        (BASE + "root: other", "duplicate key"),
        (BASE + "\tgate: {}", "not valid YAML"),
        (BASE + "gate: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (BASE.replace("serving_dir: s\n", ""), "serving_dir is required"),
        (BASE.replace("root: r", "root: s3://b/r"), "neither a local path nor a gs:// one"),
        ("", "must hold the keys"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        read(tmp_path, text)
    assert message in str(caught.value) and "p.yaml" in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_mean_what_they_look_like(tmp_path, encoding):
    text = BASE + "  teacher: big\n  learning_rate: 1e-4\n  auxiliary: news, é.txt\n"
    text += "gate: {class_floors: {0: 0.5, no: 0.2}, accept_labels: [3]}\ntuner:\n"
    config = read(tmp_path, text.replace("\n", "\r\n"), encoding)
    assert config.train.learning_rate == 1e-4 and config.tuner is None
    assert (config.gate.class_floors, config.gate.accept_labels) == ({"0": 0.5, "no": 0.2}, ["3"])
    assert (config.root, config.train.teacher) == (str(tmp_path / "r"), str(tmp_path / "big"))
    assert config.train.auxiliary_sources == ("news", str(tmp_path / "é.txt"))
    assert PipelineConfig.from_json(config.to_json()) == config


def test_the_tuner_is_a_step_only_on_request(tmp_path):
    assert "tuner" not in define(read(tmp_path, BASE))
    steps = define(read(tmp_path, BASE + "tuner: {}"))
    assert steps["trainer"].inputs["hyperparameters"] == "tuner"


def test_the_shipped_example_is_valid():
    assert read_config(EXAMPLES / "nightly.yaml").gate.floor == 0.7


def test_a_missing_data_file_is_reported_without_tensorflow(tmp_path):
    read(tmp_path, BASE)
    line = [sys.executable, "-X", "importtime", "-m", "pipelines", f"--config={tmp_path}/p.yaml"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "d.csv, is not a file" in done.stderr
    assert "tensorflow" not in done.stderr


def test_several_training_files_are_each_anchored_and_copied(tmp_path):
    for name, start in (("a", 0), ("b", 50)):
        rows = "".join(f"The message numbered {i},{i % 2}\n" for i in range(start, start + 50))
        (tmp_path / name).mkdir()
        (tmp_path / name / "d.csv").write_text(f"text,label\n{rows}")
    config = read(tmp_path, BASE.replace("d.csv", "[a/d.csv, b/d.csv]"))
    assert PipelineConfig.from_json(config.to_json()) == config
    sources = Sources.collect(config.train, tmp_path / "scratch")
    assert [file["uri"] for file in sources.files] == [str(tmp_path / n / "d.csv") for n in "ab"]
    assert load_files(sources.config).label_counts == {"0": 50, "1": 50}
