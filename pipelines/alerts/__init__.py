"""What happens to alerts before, or instead of, an incident."""
