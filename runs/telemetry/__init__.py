"""Sends runs to an OpenTelemetry collector as traces."""
