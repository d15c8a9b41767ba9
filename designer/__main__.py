"""`python -m designer` is how Branchline starts its own child processes, wherever it is installed."""

from designer.project.cli import main

main()
