"""Local parts that the demo and the tests plug in at the edges of the real bot."""

DEMO_KEY = "trail.key"
"""The file in the demo's folder that holds the key of its checkpoints."""
