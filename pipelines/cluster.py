"""The `kubeflow:` section of a pipeline's configuration."""

import dataclasses


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cluster:
    image: str
