"""The Credentials page, and finding the credential that a step names."""
