"""The failures a user can act on. Commands print them as one paragraph, without a traceback."""


class AfterError(Exception):
    """A failure whose message says all there is to say."""

    exit_status = 1


class InputError(AfterError, ValueError):
    """Bad input or usage. The message names the file, the row and the mend."""

    exit_status = 2


class LockedError(AfterError):
    """Another process is working in the same folder."""

    exit_status = 4


class DivergedError(AfterError):
    """Training reached a loss or gradient that is not finite."""


class ExportError(AfterError):
    """An export failed its verification and was not published."""


class RefusedError(AfterError):
    """A pipeline's validator or gate refused the data or the model."""

    exit_status = 3
