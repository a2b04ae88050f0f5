"""Every error that Gerede defines.

A `RequestError` carries the HTTP status that stands for it, so the daemon and the client map
between the two from this one tree.
"""

from typing import ClassVar


class GeredeError(Exception):
    """The message names the cause, and is fit to show to a user."""


class SetupError(GeredeError):
    """A node cannot start with these options or this data directory."""


class ScenarioError(GeredeError):
    """A scenario for the simulator has a mistake. The message gives its place."""


class ProtocolError(GeredeError):
    """A peer broke the gossip protocol. Its link is closed; nothing else is affected."""


class Damaged(GeredeError):
    """A file does not hold what was written to it."""


class Unreachable(GeredeError):
    """No node answered. A write may or may not have been stored."""


class TooFewCopies(GeredeError):
    """The write stands and will spread, but fewer nodes than were asked for have it so far."""

    def __init__(self, message: str, ids: list[str]) -> None:
        super().__init__(message)
        self.ids = ids


class RequestError(GeredeError):
    """A request was refused, and changed nothing."""

    status: ClassVar[int] = 500


class Malformed(RequestError):
    status = 400


class Unauthenticated(RequestError):
    status = 401


class Forbidden(RequestError):
    status = 403


class NotFound(RequestError):
    status = 404


class MethodNotAllowed(RequestError):
    status = 405


class TooSlow(RequestError):
    status = 408


class Conflict(RequestError):
    status = 409


class CursorGone(RequestError):
    status = 410


class TooLarge(RequestError):
    status = 413


class UnsupportedMedia(RequestError):
    status = 415


class Invalid(RequestError):
    status = 422


class TooManyOpen(RequestError):
    """The caller holds too much open, or has used up its rate."""

    status = 429
    retry_after_s = 1


class PeerUnreachable(RequestError):
    status = 502


class Overloaded(RequestError):
    status = 503


class NotYetHeld(RequestError):
    status = 504


class DiskFull(RequestError):
    status = 507
