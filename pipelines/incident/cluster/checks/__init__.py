"""The ways in which Kubernetes fails, one module for each."""
