"""What the client raises."""

from pawl_client.models import Decision


class PawlError(Exception):
    """The base of this package's errors."""


class Refused(PawlError):
    """Pawl will not take this request: the token or a field is wrong. The message says which."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"Pawl answered {status}: {detail}")
        self.status = status


class Unreachable(PawlError):
    """Pawl did not answer, or kept failing, for as long as the client would try."""


class NotApproved(PawlError):
    """A decorated function was not called."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision.message)
        self.decision = decision


class BadSignature(PawlError):
    """A webhook was not signed with this secret, or is too old."""
