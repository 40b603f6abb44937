#!/usr/bin/env python3
"""The same entry point as the installed `memory-platform` command."""

from memory_platform.cli import main

if __name__ == "__main__":
    main()
