"""From a cause to recovery: runbooks are offered, executed, judged, and may earn autonomy."""
