"""Real servers and throwaway hosts for the demo, the tests and the benchmarks."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
