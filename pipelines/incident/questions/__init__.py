"""Answers questions about an incident from allow-listed queries. Asking changes nothing."""
