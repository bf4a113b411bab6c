import sys

from app import greet


def main() -> None:
    for name in sys.argv[1:]:
        print(greet(name))  # Wrong on purpose: `loud` is missing.
