"""Building and editing an agent in conversation with a model."""
