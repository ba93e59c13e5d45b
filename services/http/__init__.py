"""The HTTP server: /sparql and the JSON API."""
