"""Clients for other systems. Whatever a user or a model can aim goes through the address guard."""
