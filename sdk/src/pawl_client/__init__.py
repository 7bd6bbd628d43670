"""Ask people, through Pawl, to approve what an agent does, and have its decisions audited."""

from pawl_client.client import AsyncPawl, Pawl
from pawl_client.errors import BadSignature, NotApproved, PawlError, Refused, Unreachable
from pawl_client.models import ApprovalOptions, Decision, Editable, RunOptions, RunResult, ToolOptions
from pawl_client.webhooks import verify_webhook

__all__ = [
    "ApprovalOptions",
    "AsyncPawl",
    "BadSignature",
    "Decision",
    "Editable",
    "NotApproved",
    "Pawl",
    "PawlError",
    "Refused",
    "RunOptions",
    "RunResult",
    "ToolOptions",
    "Unreachable",
    "verify_webhook",
]
