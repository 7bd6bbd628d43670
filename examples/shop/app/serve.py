"""Serves one service with OpenTelemetry's SDK, which takes its settings from the usual OTEL_ variables.

Usage: python serve.py SERVICE SOCKET_FD. It starts to serve at a line on stdin, and stops when stdin ends,
so that a new version can take over the socket without dropping a request.
"""

import sys
from importlib import import_module
from threading import Thread

from opentelemetry import metrics, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.exporter.prometheus import PrometheusMetricReader
from opentelemetry.instrumentation.flask import FlaskInstrumentor
from opentelemetry.instrumentation.requests import RequestsInstrumentor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from prometheus_client import make_wsgi_app
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import ThreadedWSGIServer

tracing = TracerProvider()
tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(tracing)
metrics.set_meter_provider(MeterProvider([PrometheusMetricReader()]))

app = import_module(sys.argv[1]).app
FlaskInstrumentor().instrument_app(app)
RequestsInstrumentor().instrument()

with_metrics = DispatcherMiddleware(app, {"/metrics": make_wsgi_app()})
server = ThreadedWSGIServer("127.0.0.1", 0, with_metrics, fd=int(sys.argv[2]))
server.daemon_threads = False
print("ready", flush=True)
sys.stdin.readline()
Thread(target=server.serve_forever, args=[0.02]).start()
sys.stdin.read()
server.shutdown()
print("stopped", flush=True)
