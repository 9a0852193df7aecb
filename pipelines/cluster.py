"""The `kubeflow:` section of a pipeline's configuration."""

import dataclasses
import re
from collections.abc import Mapping

from after_tf.errors import InputError

_CRON_FIELDS = (
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day of the month", 1, 31, ""),
    ("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    ("day of the week", 0, 6, "sun mon tue wed thu fri sat"),
)
_FORMS = {
    "image": (r"\S+", "an image's name, such as registry.example.com/after-tf:1"),
    "name": (r"[a-z]([a-z0-9-]{0,48}[a-z0-9])?", "up to 50 lower-case letters, digits and dashes"),
    "host": (r"https?://\S+", "a URL that starts with http:// or https://"),
    "project": (r"[a-z0-9.:-]+", "a Google Cloud project's id"),
    "location": (r"[a-z0-9-]+", "a region, such as europe-west4"),
    "cpu": (r"[0-9]*\.?[0-9]+|[0-9]+m", "a number of cores, such as 4 or 500m"),
    "memory": (r"[0-9]+[KMGT]i?", "a size with its unit, such as 16G"),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cluster:
    """Where the pipeline runs: Vertex AI if `project` is given, and otherwise Kubeflow Pipelines.

    Attributes:
        name: Of the pipeline and of its schedule.
        schedule: Five cron fields, in UTC.
        token_file: Holds a bearer token for `host`.
        volumes: Where each PersistentVolumeClaim is mounted, in every step.
        accelerator: Its type. This, `cpu` and `memory` are for the steps that train.
    """

    image: str
    name: str = "after-tf"
    schedule: str | None = None
    service_account: str | None = None

    host: str | None = None
    namespace: str | None = None
    token_file: str | None = None
    volumes: Mapping[str, str] | None = None

    project: str | None = None
    location: str | None = None

    accelerator: str | None = None
    accelerator_count: int = 1
    cpu: str | None = None
    memory: str | None = None

    def __post_init__(self) -> None:
        for key, (pattern, form) in _FORMS.items():
            if (value := getattr(self, key)) is not None and not re.fullmatch(pattern, value):
                raise InputError(f"kubeflow.{key} must be {form}, not {value!r}.")
        if bool(self.project) != bool(self.location):
            raise InputError("Vertex AI needs both kubeflow.project and kubeflow.location.")
        for key in ("host", "namespace", "token_file", "volumes"):
            if self.on_vertex and getattr(self, key):
                raise InputError(
                    f"kubeflow.{key} is for Kubeflow Pipelines, and kubeflow.project for Vertex "
                    "AI. Remove one."
                )
        if not all(path.startswith("/") for path in (self.volumes or {}).values()):
            raise InputError("kubeflow.volumes must give an absolute path for each claim.")
        self._check_accelerator()
        if self.schedule is not None:
            _check_cron(self.schedule)

    @property
    def on_vertex(self) -> bool:
        return self.project is not None

    def _check_accelerator(self) -> None:
        if self.accelerator_count < 1 or (self.accelerator_count > 1 and not self.accelerator):
            raise InputError("kubeflow.accelerator_count must be 1 or more, with an accelerator.")
        form = r"[^/]+" if self.on_vertex else r".*/.*"
        if self.accelerator and not re.fullmatch(form, self.accelerator):
            raise InputError(
                f"kubeflow.accelerator cannot be {self.accelerator}. Kubeflow Pipelines takes a "
                "Kubernetes resource, such as nvidia.com/gpu, and Vertex AI (kubeflow.project) a "
                "type, such as NVIDIA_L4."
            )


def _check_cron(schedule: str) -> None:
    """A server may accept a schedule that it cannot read, and then never run it."""
    if len(fields := schedule.lower().split()) != len(_CRON_FIELDS):
        raise InputError(
            f"kubeflow.schedule must have five cron fields, such as '0 2 * * *', not {schedule!r}."
        )
    for field, (meaning, low, high, names) in zip(fields, _CRON_FIELDS, strict=True):
        known = {f"{n:0{width}}": n for n in range(low, high + 1) for width in (1, 2)}
        known |= {name: n for n, name in enumerate(names.split(), low)}
        for part in field.split(","):
            match = re.fullmatch(r"(?:\*|(\w+)(?:-(\w+))?)(?:/[1-9][0-9]*)?", part)
            ends = [known.get(end, -1) for end in match.groups() if end] if match else [-1]
            if -1 in ends or ends != sorted(ends):
                raise InputError(
                    f"In kubeflow.schedule, the {meaning} cannot be {field}. It runs from {low} "
                    f"to {high}."
                )
