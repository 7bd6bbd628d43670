"""The web console: pages drawn on the server, for a browser and for a Teams tab."""
