"""Formulas and queries: reading them, what they may use, and their mistakes in plain words. DuckDB is imported late."""
