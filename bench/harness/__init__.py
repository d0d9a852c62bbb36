"""The parts of run.py: what to run, how to measure it, and how to show the results."""

from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
