"""Creates the recurring run on Kubeflow Pipelines or Vertex AI, and prints its id.

An earlier one of the same kubeflow.name is switched off.
"""

import contextlib
import io
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

from ruamel import yaml

from after_tf.errors import AfterError, InputError
from pipelines.cluster import Cluster
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig
from pipelines.kubeflow import cluster_of, compile_pipeline, require, vertex_root


def schedule(config: PipelineConfig) -> str:
    cluster = cluster_of(config)
    if cluster.schedule is None:
        raise InputError("kubeflow.schedule is required, such as '0 2 * * *' for 02:00 UTC.")
    if not (cluster.host or cluster.on_vertex):
        raise InputError("Give kubeflow.host or, for Vertex AI, kubeflow.project and location.")
    cron, pipeline = " ".join(cluster.schedule.split()), compile_pipeline(config)
    if cluster.on_vertex:
        return _on_vertex(cluster, cron, pipeline, vertex_root(config))
    return _on_kubeflow(cluster, cron, pipeline)


def _on_kubeflow(cluster: Cluster, cron: str, pipeline: str) -> str:
    import kfp
    import kfp_server_api
    import urllib3

    try:
        token = cluster.token_file and Path(cluster.token_file).expanduser().read_text().strip()
    except OSError as error:
        raise InputError(f"Cannot read {cluster.token_file}: {error.strerror}.") from error
    try:
        # The client prints links, and warns of KFP 1 whichever server it is given.
        with (
            contextlib.redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore", category=FutureWarning),
        ):
            namespace = cluster.namespace or "kubeflow"
            client = kfp.Client(host=cluster.host, namespace=namespace, existing_token=token)
            return _replace_recurring_run(client, cluster, cron, pipeline)
    except kfp_server_api.ApiException as error:
        said = f"{error.status} {error.reason}: {' '.join(str(error.body or '').split()):.300}"
        raise AfterError(f"{cluster.host} answered {said}") from error
    except (urllib3.exceptions.HTTPError, TimeoutError) as error:
        raise AfterError(f"Cannot reach Kubeflow Pipelines at {cluster.host}: {error}") from error


def _replace_recurring_run(client: Any, cluster: Cluster, cron: str, pipeline: str) -> str:
    """The new one starts switched off, so that no failure leaves two of them on."""
    experiment = client.create_experiment(cluster.name, namespace=cluster.namespace).experiment_id
    earlier, token = [], ""
    while True:
        page = client.list_recurring_runs(page_token=token, page_size=100, experiment_id=experiment)
        earlier += [run for run in page.recurring_runs or () if run.display_name == cluster.name]
        if not (token := page.next_page_token):
            break
    with tempfile.TemporaryDirectory() as scratch:
        (package := Path(scratch, "pipeline.yaml")).write_text(pipeline, encoding="utf-8")
        created = client.create_recurring_run(
            experiment_id=experiment,
            job_name=cluster.name,
            cron_expression=f"0 {cron}",  # KFP's first field is the second.
            max_concurrency=1,
            no_catchup=True,
            pipeline_package_path=str(package),
            enabled=False,
            service_account=cluster.service_account,
        )
    for run in earlier:
        if run.status != "DISABLED":
            client.disable_recurring_run(run.recurring_run_id)
    client.enable_recurring_run(created.recurring_run_id)
    return created.recurring_run_id


def _on_vertex(cluster: Cluster, cron: str, pipeline: str, root: str) -> str:
    vertex = require("google.cloud.aiplatform_v1", "vertex")
    from google.api_core.exceptions import GoogleAPIError
    from google.auth.exceptions import GoogleAuthError

    parent = f"projects/{cluster.project}/locations/{cluster.location}"
    job = vertex.PipelineJob(
        display_name=cluster.name,
        pipeline_spec=yaml.YAML(typ="safe").load(pipeline),
        runtime_config={"gcs_output_directory": root},
        service_account=cluster.service_account,
    )
    new = vertex.Schedule(
        display_name=cluster.name,
        cron=f"TZ=UTC {cron}",
        max_concurrent_run_count=1,  # This limits only how many are being started at once.
        max_concurrent_active_run_count=1,
        allow_queueing=False,
        create_pipeline_job_request={"parent": parent, "pipeline_job": job},
    )
    try:
        endpoint = {"api_endpoint": f"{cluster.location}-aiplatform.googleapis.com"}
        client = vertex.ScheduleServiceClient(transport="rest", client_options=endpoint)
        found = client.list_schedules(
            {"parent": parent, "filter": f'display_name="{cluster.name}"'}
        )
        active = [old.name for old in found if old.state == vertex.Schedule.State.ACTIVE]
        # A schedule cannot be created paused, so the old ones pause first, and resume if it fails.
        with contextlib.ExitStack() as undo:
            for name in active:
                client.pause_schedule(name=name)
                undo.callback(client.resume_schedule, name=name, catch_up=False)
            created = client.create_schedule(parent=parent, schedule=new)
            undo.pop_all()
    except (GoogleAPIError, GoogleAuthError) as error:
        raise AfterError(f"Vertex AI did not take the schedule: {error}") from error
    return created.name


def main(config: PipelineConfig, _: PipelineFlags) -> None:
    print(schedule(config))


COMMAND = pipeline_command("schedule", __doc__, PipelineFlags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
