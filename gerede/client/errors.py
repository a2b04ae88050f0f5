"""What can go wrong between a client and its nodes, beside a node's refusal."""

from gerede.errors import GeredeError


class Unreachable(GeredeError):
    """No node answered. A write may or may not have been stored."""


class TooFewCopies(GeredeError):
    """The write stands and will spread, but fewer nodes than were asked for have it so far."""

    def __init__(self, message: str, ids: list[str]) -> None:
        super().__init__(message)
        self.ids = ids
