"""Downloads a model's files from the Hugging Face hub, or says why that failed."""

import http.client
from collections.abc import Iterator, Sequence
from pathlib import Path

from after_tf.errors import InputError

_SECONDS = 20
_ELSEWHERE = "download it elsewhere and pass its folder as --backbone"


class Repository:
    """One revision of a model. If the hub does not answer for it, an earlier download serves.

    Attributes:
        files: All that the hub lists for it, or None if the hub did not answer.
    """

    def __init__(self, name: str, repository: str, revision: str | None) -> None:
        import huggingface_hub

        self._name, self._repository, self._revision = name, repository, revision
        self._failure: Exception | None = None
        self.files: list[str] | None = None
        # The client lets its HTTP library's errors through, and on a network that drops packets
        # snapshot_download would wait for ever.
        try:
            info = huggingface_hub.model_info(repository, revision=revision, timeout=_SECONDS)
            self.files = [file.rfilename for file in info.siblings or ()]
        except Exception as error:
            self._failure = error

    def fetch(self, patterns: Sequence[str]) -> Path:
        """The revision's folder, which is named after its commit."""
        import huggingface_hub

        try:
            folder = huggingface_hub.snapshot_download(
                self._repository,
                revision=self._revision,
                allow_patterns=list(patterns),
                local_files_only=self._failure is not None,
            )
        except Exception as error:
            self._failure = self._failure or error
            raise self.failure() from self._failure
        return Path(folder)

    def failure(self) -> InputError:
        """Why its files are not here."""
        return InputError(f"The backbone {self._name} could not be downloaded. {self._cause()}")

    def _cause(self) -> str:
        from huggingface_hub import constants, errors

        chain = list(_causes(self._failure))
        for error in chain:
            if isinstance(error, errors.HfHubHTTPError):
                return self._refusal(error.response.status_code, error)
        if constants.HF_HUB_OFFLINE:
            return f"HF_HUB_OFFLINE is set, and there is no copy here. Unset it, or {_ELSEWHERE}."
        if isinstance(chain[0], errors.HFValidationError):
            return "It is no folder here, and no valid Hugging Face id."
        if isinstance(chain[0], OSError) and chain[0].filename:
            return f"{chain[0].filename}: {chain[0].strerror}. Set HF_HOME to another folder."
        return (  # The error's own text may quote the token.
            f"There is no connection to Hugging Face ({type(chain[0]).__name__}), and no copy "
            f"here. Check the network and any proxy, or {_ELSEWHERE}."
        )

    def _refusal(self, status: int, error: Exception) -> str:
        import huggingface_hub
        from huggingface_hub import errors

        log_in = "set HF_TOKEN or run `hf auth login`"
        # With a good token, a gated model answers 403 and a missing one 404.
        if status == http.client.UNAUTHORIZED and huggingface_hub.get_token():
            return (
                "Hugging Face refused the token as wrong or expired. Replace the one in HF_TOKEN "
                "or from `hf auth login`, or remove it: public models need none."
            )
        if isinstance(error, errors.GatedRepoError):
            return (
                f"It is gated. Ask for access at https://huggingface.co/{self._repository}, and "
                f"{log_in} with a token of that account."
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return f"{self._repository} has no revision {self._revision}."
        if status in (http.client.UNAUTHORIZED, http.client.NOT_FOUND):
            return (
                "It is no folder here, and Hugging Face has no such model. Check the name; for a "
                f"private model, {log_in}."
            )
        answer = f"Hugging Face, or a proxy, answered {status} {http.client.responses.get(status)}"
        if status == http.client.FORBIDDEN:
            return f"{answer}. Check what your token and your network allow, or {_ELSEWHERE}."
        return f"{answer}. Try again later, or {_ELSEWHERE}."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
