"""Prometheus metrics. No label holds an id or anything that a sender wrote."""

from prometheus_client import Counter, Gauge, Histogram

SECONDS = (0.005, 0.025, 0.1, 0.5, 1, 5, 30, 120)

REQUESTS = Histogram("pawl_request_seconds", "HTTP requests.", ["route", "status"], buckets=SECONDS)
JOBS = Histogram("pawl_job_seconds", "Attempts at jobs.", ["kind", "outcome"], buckets=SECONDS)
JOB_DELAY = Histogram(
    "pawl_job_delay_seconds", "From a job's due time to its end.", ["lane"], buckets=SECONDS
)
BACKLOG = Gauge("pawl_backlog_jobs", "Jobs that wait for a worker or for Teams.")
WAITING_CARDS = Gauge("pawl_waiting_cards", "Cards, edits and replies that Teams does not have yet.")
LOST_CHANNELS = Gauge("pawl_lost_channels", "Default and routed channels that refuse the bot.")
STORE_WRITABLE = Gauge("pawl_store_writable", "1 if a write to the store has just worked, otherwise 0.")
FALLBACK_CALLS = Counter("pawl_fallback_calls", "Attempts at the fallback webhook.", ["outcome"])
DEAD = Gauge("pawl_dead_jobs", "Jobs that were given up, counted up to 100.")
TEAMS_CALLS = Counter("pawl_teams_calls", "Calls to Teams.", ["status"])
MODEL_CALLS = Histogram("pawl_model_seconds", "Model calls.", ["model", "outcome"], buckets=SECONDS)
TOKENS = Counter("pawl_model_tokens", "Tokens used.", ["model", "direction"])
