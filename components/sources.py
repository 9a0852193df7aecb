"""What a pipeline reads from outside, each with a digest of its content: files and models."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint
from after_tf.config.option import PathLike, as_sources
from after_tf.config.run_config import FILES, RunConfig
from after_tf.data.auxiliary import CORPORA
from after_tf.data.catalogue.named_tasks import task_files
from after_tf.data.tables import limits
from after_tf.errors import InputError
from after_tf.storage import digests, locations
from after_tf.training.auto_backbone import candidates, choose_backbone
from after_tf.training.teacher import teacher_fingerprint
from components.artifacts import Examples
from components.growing_files import drop_row_in_progress


@dataclasses.dataclass(frozen=True)
class Sources:
    """The data files as they were at one moment.

    Attributes:
        config: Names the local copies in place of the files.
        files: The `uri`, `bytes` and `sha256` of each. Downloaded data sets are not among them.
        copies: Those of the task's own files, which are in the scratch folder.
        originals: The file that each copy stands for.
    """

    config: RunConfig
    files: list[dict[str, Any]]
    copies: list[Path]
    originals: dict[str, str]

    @classmethod
    def collect(cls, config: RunConfig, scratch: Path) -> "Sources":
        """The task's files are copied, so that what is read is what was hashed as they grow."""
        copies: dict[str, Path] = {}
        changes: dict[str, Any] = {}
        for option in FILES:
            uris = list(map(os.fspath, as_sources(getattr(config, option))))
            for n, uri in enumerate(uris):
                if uri not in copies:  # One file may hold both labelled and unlabelled rows.
                    copies[uri] = _copy(uri, option, scratch / option / str(n))
            if paths := [copies[uri] for uri in uris]:
                changes[option] = paths if len(paths) > 1 else paths[0]
        own_copies = list(copies.values())

        given = () if config.deployment_file else config.auxiliary_sources
        own = [source for source in given if source not in CORPORA]
        copies |= {source: locations.fetch(source) for source in own if source not in copies}
        if own:
            changes["auxiliary"] = [str(copies.get(s, s)) for s in config.auxiliary_sources]

        named = task_files(config.task or "") + [CORPORA[s].file for s in given if s in CORPORA]
        for path in named:
            if path.is_absolute() or not config.data_folder:  # It is shipped, or downloaded.
                continue
            source = locations.locate(config.data_folder) / str(path)
            copies[str(source)] = Path(source)
            if locations.is_remote(source):
                changes["data_dir"] = scratch / "data_dir"
                copies[str(source)] = scratch / "data_dir" / path
                if source.exists():
                    locations.copy_file(source, copies[str(source)])

        files = [
            {"uri": uri, "bytes": path.stat().st_size, "sha256": digests.of_file(path)}
            for uri, path in copies.items()
            if path.is_file()  # The reader says what is wrong with any other.
        ]
        originals = {str(path): uri for uri, path in copies.items()}
        return cls(dataclasses.replace(config, **changes), files, own_copies, originals)

    @property
    def digest(self) -> str:
        return digests.of_value(self.files)

    def rename(self, text: str) -> str:
        """Puts the files' own names in a message about their copies."""
        for copy, original in self.originals.items():
            text = text.replace(copy, original)
        return text


def _copy(uri: PathLike, option: str, folder: Path) -> Path:
    source = locations.locate(uri)
    if not source.exists() or source.is_dir():
        raise InputError(f"The {option}, {uri}, is not a file. Check the path.")
    limits.check(str(uri), source.stat().length, limits.TABLE_BYTES, "bytes")
    locations.copy_file(source, folder / source.name)
    if not locations.is_remote(uri):  # A bucket's files change in one step.
        drop_row_in_progress(Path(source), folder / source.name)
    return folder / source.name


@dataclasses.dataclass(frozen=True)
class Backbone:
    """What training starts from. `teacher` is the local folder of any run that it learns from."""

    checkpoint: Checkpoint
    teacher: Path | None = None

    @classmethod
    def find(cls, config: RunConfig, examples: Examples, served: str | None = None) -> "Backbone":
        """`auto` keeps to the `served` model's backbone, if it is one that `auto` chooses."""
        name = config.backbone_name
        if config.chooses_backbone:
            name = (
                served
                if served in candidates(config)
                else choose_backbone(config, examples.read()).name
            )
        local = str(locations.fetch(name)) if locations.is_remote(name) else name
        teacher = locations.fetch(config.teacher) if config.teacher else None
        return cls(dataclasses.replace(find_checkpoint(local), name=name), teacher)

    @property
    def digest(self) -> str:
        own = self.checkpoint.fingerprint
        return digests.of_value([own, teacher_fingerprint(self.teacher)]) if self.teacher else own
