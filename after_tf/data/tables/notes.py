"""Notes that count rows and name the first few."""

_NAMED_ROWS = 5


class Tally:
    """The rows that one remark applies to, in constant memory."""

    def __init__(self, remark: str) -> None:
        self.remark = remark
        self.count = 0
        self.first: list[int] = []

    def add(self, row_number: int) -> None:
        self.count += 1
        if self.count <= _NAMED_ROWS:
            self.first.append(row_number)

    def __str__(self) -> str:
        rows = ", ".join(map(str, self.first))
        if self.count > _NAMED_ROWS:
            rows += f" and {self.count - _NAMED_ROWS:,} more"
        return f"{self.remark}: row{'s' * (self.count > 1)} {rows}."


def bad_rows() -> Tally:
    """The rows that --skip_bad_rows leaves out."""
    return Tally("Skipped as unreadable")


def notes_of(*tallies: Tally) -> tuple[str, ...]:
    """A sentence for each tally that counted something."""
    return tuple(str(tally) for tally in tallies if tally.count)
