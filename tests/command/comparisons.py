"""Reads the output of `compare` and `diff`."""

import re


def without_origins(text):
    """`compare` names its commands, and `diff` its folders."""
    rest, count = re.subn(r"^  (Command|Read from): .*\n(  Program: .*\n)?", "", text, flags=re.MULTILINE)
    assert count == 2
    return rest
