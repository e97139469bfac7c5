"""The command line. Each command parses its arguments, calls the library and prints."""

import argparse
from typing import Any, TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[Any]"
"""What `ArgumentParser.add_subparsers` returns. argparse has no public name for it."""
