"""What the API and the webhooks show of each record. A field is public only if it is declared here."""
