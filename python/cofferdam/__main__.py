"""Writes the tasks that COFFERDAM_REWARD_URL serves as JSON Lines, for TRL, verl, SkyRL or OpenRLHF."""

import argparse
import json
import sys
from pathlib import Path

from cofferdam import Client, CofferdamError
from cofferdam.rows import rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cofferdam", description=__doc__)
    parser.add_argument("out", type=Path, help="a .jsonl file")
    out = parser.parse_args().out
    try:
        lines = [f"{json.dumps(row)}\n" for row in rows(Client())]
        out.write_text("".join(lines))
    except (CofferdamError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"Wrote {len(lines)} tasks to {out}.")


if __name__ == "__main__":
    main()
