"""The model that runs on this machine when no connection is set up."""
