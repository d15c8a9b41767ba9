"""The Settings page, on which staff connect models."""
