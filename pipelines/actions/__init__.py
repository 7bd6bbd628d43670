"""One path for every action: the gates, the call and what follows."""
