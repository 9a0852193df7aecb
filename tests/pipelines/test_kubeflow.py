"""The compiled pipeline: what its YAML says, and its components run by `kfp.local`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from kfp import components, local
from ruamel import yaml

import pipelines
from after_tf.errors import InputError
from pipelines import compile as compile_command
from pipelines.config import PipelineConfig, read_config
from pipelines.kubeflow import compile_pipeline
from pipelines.run import run_pipeline
from pipelines.store import Store
from pipelines.trace import trace
from tests.pipelines.team import DEADLINE, HEADER, TRAIN, tickets

VERTEX = {"project": "acme", "location": "europe-west4"}


def write_config(folder, kubeflow=None, **changes):
    cluster = {"image": "python-after-tf:1", "volumes": {"shared": str(folder)}} | (kubeflow or {})
    train = {"train_file": "tickets.tsv"}
    entries = {"root": "root", "serving_dir": "served", "train": train, "kubeflow": cluster}
    (folder / "nightly.yaml").write_text(json.dumps(entries | changes))
    return folder / "nightly.yaml"


def documents(path):
    return list(yaml.YAML(typ="safe").load_all(compile_pipeline(read_config(path))))


@pytest.mark.slow
def test_the_compiled_components_push_and_refuse_as_the_local_runner_does(
    tmp_path, tiny_bert, capsys, monkeypatch
):
    (tmp_path / "tickets.tsv").write_text(HEADER + "".join(tickets(800)))
    train = TRAIN | {"train_file": "tickets.tsv", "backbone": str(tiny_bert)}
    config = read_config(path := write_config(tmp_path, train=train))
    compile_command.COMMAND.run([f"--config={path}", f"--output={tmp_path}/pipeline.yaml"])
    pipeline = components.load_component_from_file(str(tmp_path / "pipeline.yaml"))
    monkeypatch.setenv("PYTHONPATH", str(Path(pipelines.__file__).parents[1]))
    monkeypatch.setattr(local.config.LocalExecutionConfig, "instance", None)
    # The runner has no timeout, so each task's Python is given one.
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\nexec timeout {DEADLINE} "{sys.executable}" "$@"\n'
    )
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(tmp_path / "kfp"))

    pipeline()
    ((run_id, steps),) = Store(config.root).runs().items()
    assert [step.status for step in steps] == ["done"] * 7
    assert (tmp_path / "served/1/saved_model.pb").is_file()
    assert trace(config)["run"] == run_id
    outputs = [
        json.loads(output.read_text())["artifacts"]["output"]["artifacts"][0]
        for output in (tmp_path / "kfp").rglob("executor_output.json")
    ]
    folders = {f"{tmp_path}/root/{step.artifact}" for step in steps}
    assert {output["metadata"]["folder"] for output in outputs} == folders
    assert all(output["uri"].startswith(f"{tmp_path}/kfp/") for output in outputs)

    night = run_pipeline(config)
    assert (night["pushed"], night["served"]) == (None, 1)
    # These two look at what is served, which has changed.
    assert {s for s in night["steps"] if night["steps"][s] != "cached"} == {"evaluator", "pusher"}

    (tmp_path / "tickets.tsv").write_text(HEADER + "".join(tickets(700)))
    capsys.readouterr()
    with pytest.raises(RuntimeError, match="example-validator"):
        pipeline()
    logs = "".join(capsys.readouterr())
    assert "Error: The data was refused" in logs and "Traceback" not in logs
    *_, (run_id, steps) = (runs := Store(config.root).runs()).items()
    assert len(runs) == 3
    assert [(step.step, step.status) for step in steps[2:]] == [("example_validator", "refused")]
    assert [version.name for version in (tmp_path / "served").glob("[0-9]*")] == ["1"]

    def validate(accept_drift):
        """The validator's container, started as a cluster would retry it."""
        given = {
            key: {"artifacts": [{"type": {"schemaTitle": kind}, "uri": "", "metadata": metadata}]}
            for key, kind, step in zip(
                ("examples", "statistics"),
                ("system.Dataset", "system.Artifact"),
                steps,
                strict=False,
            )
            for metadata in [{"run": run_id, "folder": f"{config.root}/{step.artifact}"}]
        }
        values = {"config": config.to_json(), "accept_drift": accept_drift}
        output = {"artifacts": [{"type": {"schemaTitle": "system.Artifact"}, "uri": "./out"}]}
        request = {
            "inputs": {"artifacts": given, "parameterValues": values},
            "outputs": {"artifacts": {"output": output}, "outputFile": str(tmp_path / "out.json")},
        }
        container = documents(path)[0]["deploymentSpec"]["executors"]["exec-example-validator"]
        shell, flag, script, source = container["container"]["command"]
        arguments = [
            a.replace("{{$}}", json.dumps(request)) for a in container["container"]["args"]
        ]
        line = [shell, flag, script.replace("python3", sys.executable), source, *arguments]
        return subprocess.run(line, capture_output=True, cwd=tmp_path, timeout=DEADLINE).returncode

    assert (validate(False), validate(True)) == (3, 0)


def test_the_tasks_follow_the_definition_uncached_and_install_nothing(tmp_path):
    spec, platform = documents(write_config(tmp_path, tuner={"learning_rates": [1e-4, 2e-4]}))
    tasks = spec["root"]["dag"]["tasks"]
    assert {name: set(task.get("dependentTasks", [])) for name, task in tasks.items()} == {
        "example-gen": set(),
        "statistics-gen": {"example-gen"},
        "example-validator": {"example-gen", "statistics-gen"},
        "tuner": {"example-gen", "example-validator"},
        "trainer": {"example-gen", "example-validator", "tuner"},
        "evaluator": {"example-gen", "trainer"},
        "infra-validator": {"trainer", "evaluator"},
        "pusher": {"trainer", "evaluator", "infra-validator"},
    }
    assert not any(task["cachingOptions"].get("enableCache") for task in tasks.values())
    assert "pip" not in re.findall(r"\w+", json.dumps(spec["deploymentSpec"]))
    assert spec["root"]["inputDefinitions"]["parameters"]["accept_drift"]["defaultValue"] is False
    model = spec["components"]["comp-pusher"]["inputDefinitions"]["artifacts"]["model"]
    assert model["artifactType"]["schemaTitle"] == "system.Model"
    mounts = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"].values()
    assert [each["pvcMount"][0]["mountPath"] for each in mounts] == [str(tmp_path)] * 8


@pytest.mark.parametrize(
    ("place", "accelerator"), [({}, "nvidia.com/gpu"), (VERTEX, "NVIDIA_L4"), (VERTEX, "TPU_V3")]
)
def test_only_the_steps_that_train_get_accelerators(tmp_path, place, accelerator):
    machine = {"accelerator": accelerator, "accelerator_count": 8, "cpu": 4, "memory": "16G"}
    buckets = {"root": "gs://acme/root", "serving_dir": "gs://acme/served"}
    cluster = place | machine | {"volumes": None}
    (spec,) = documents(write_config(tmp_path, cluster, tuner={}, **buckets))
    found = {
        name: executor["container"]["resources"]
        for name, executor in spec["deploymentSpec"]["executors"].items()
        if "resources" in executor["container"]
    }
    assert set(found) == {"exec-tuner", "exec-trainer"}
    for name, resources in found.items():
        variables = spec["deploymentSpec"]["executors"][name]["container"]["env"]
        assert {"name": "AFTER_TF_ACCELERATOR", "value": accelerator} in variables
        assert resources["accelerator"]["resourceType"] == accelerator
        assert resources["accelerator"]["resourceCount"] == "8"
        assert (resources["resourceCpuLimit"], resources["resourceMemoryLimit"]) == ("4", "16G")


def test_the_example_compiles_and_its_tasks_get_the_same_settings():
    path = Path(pipelines.__file__).parent / "examples/kubeflow.yaml"
    parameters = documents(path)[0]["root"]["dag"]["tasks"]["trainer"]["inputs"]["parameters"]
    sent = parameters["config"]["runtimeValue"]["constant"]
    assert PipelineConfig.from_json(sent) == read_config(path)


@pytest.mark.parametrize("key", ["root", "serving_dir"])
def test_a_folder_that_would_die_with_its_container_is_refused(tmp_path, key):
    with pytest.raises(InputError, match=f"{key} is .* lost with each step's container"):
        documents(write_config(tmp_path, **{key: "../elsewhere"}))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"schedule": "0 0 2 * * *"}, "five cron fields"),
        ({"schedule": "0 24 * * *"}, "hour cannot be 24"),
        ({"schedule": "0 2 * * 7"}, "day of the week cannot be 7"),
        ({"schedule": "0 2 * * fri-mon"}, "day of the week cannot be"),
        ({"schedule": "*/0 2 * * *"}, "minute cannot be"),
        ({"memory": 16}, "with its unit"),
        ({"name": "My Pipeline"}, "lower-case"),
        ({"host": "localhost:8080"}, "starts with http"),
        ({"project": "acme"}, "both"),
        (VERTEX, "volumes is for Kubeflow Pipelines"),
        ({"accelerator": "NVIDIA_L4"}, "nvidia.com/gpu"),
        ({"accelerator_count": 2}, "with an accelerator"),
        ({"shedule": "0 2 * * *"}, "Did you mean schedule"),
    ],
)
def test_a_wrong_key_is_named(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        read_config(write_config(tmp_path, keys))


def test_compiling_replaces_its_own_output_but_not_the_config(tmp_path):
    before = (path := write_config(tmp_path)).read_text()
    for _ in range(2):
        compile_command.COMMAND.run([f"--config={path}", f"--output={tmp_path}/out.yaml"])
    with pytest.raises(SystemExit, match="2"):
        compile_command.COMMAND.run([f"--config={path}", f"--output={path}"])
    assert path.read_text() == before


@pytest.mark.parametrize("command", ["compile", "schedule"])
def test_without_kfp_help_works_and_the_command_names_the_extra(tmp_path, command):
    path = write_config(tmp_path, {"host": "http://127.0.0.1:1", "schedule": "0 2 * * *"})
    script = f"""
import sys
sys.modules["kfp"] = None
from pipelines.{command} import COMMAND
COMMAND.run(["--help"])
COMMAND.run(sys.argv[1:])
"""
    line = [sys.executable, "-c", script, f"--config={path}"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE)
    assert done.returncode == 2 and "--config" in done.stdout
    assert ".[kubeflow]" in done.stderr and "Traceback" not in done.stderr
