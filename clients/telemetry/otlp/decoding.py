"""Decodes a request's body. This runs in a process of its own, where it cannot hold up an alert."""

import gc
import json
import multiprocessing
import os
import signal
import threading
from typing import Any, Literal

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from clients.telemetry.otlp.rows import Batch, Rows, TooDeep

Signal = Literal["traces", "logs", "metrics"]

_REQUESTS: dict[Signal, tuple[type[Message], str]] = {
    "traces": (ExportTraceServiceRequest, "resourceSpans"),
    "logs": (ExportLogsServiceRequest, "resourceLogs"),
    "metrics": (ExportMetricsServiceRequest, "resourceMetrics"),
}


def start_process() -> None:
    """Gives way to the server for CPU, and ends when the server does, even if that is killed."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    gc.set_threshold(100_000)
    threading.Thread(target=end_with_parent, daemon=True).start()


def decode(kind: Signal, body: bytes, is_json: bool, earliest: int, latest: int) -> Batch:
    """Raises ValueError if the body is not a request of this kind."""
    request, field = _REQUESTS[kind]
    rows = Rows(earliest, latest)
    try:
        message = (
            json.loads(body.decode("utf-8-sig", errors="replace") or "{}")
            if is_json
            else _as_json(request.FromString(body))
        )
        if not isinstance(message, dict):
            raise ValueError("should be a JSON object")
        rows.add({field: message.get(field)})
        return rows.batch()
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error}") from None
    except DecodeError:
        raise ValueError(f"not an {request.__name__} in protobuf, or nested too deep") from None
    except RecursionError:
        raise ValueError(str(TooDeep())) from None


def _as_json(message: Message) -> dict[str, Any]:
    """Protobuf's own conversion writes ids in base64, where OTLP has hex."""
    fields: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.message_type:
            value = _as_json(value) if isinstance(value, Message) else [_as_json(one) for one in value]
        fields[field.json_name] = value.hex() if isinstance(value, bytes) else value
    return fields
