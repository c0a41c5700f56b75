"""Kinds of value that options of several commands take."""

import argparse
import re


def percent(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d+)? ?%", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage such as 5%")
    return float(text.rstrip("%"))
