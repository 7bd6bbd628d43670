"""Reads OpenTelemetry's protocol, from files or over HTTP, into the workspace's tables."""
