#!/usr/bin/env python
"""The same as the `branchline` command."""

from designer.project.cli import main

if __name__ == "__main__":
    main()
