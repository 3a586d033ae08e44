"""`dsr-report`: one HTML page for runs and sweeps."""

import argparse
from pathlib import Path

from dsr.cli.console import prepare_process, short_errors


def main() -> None:
    parser = argparse.ArgumentParser(description="Write one self-contained HTML page that compares runs.")
    parser.add_argument("paths", nargs="+", type=Path, metavar="RUN_OR_SWEEP")
    parser.add_argument(
        "-o", "--out", type=Path, help="default: report.html in a single path, or else in this folder"
    )
    arguments = parser.parse_args()
    prepare_process()
    with short_errors():
        _write([path.expanduser() for path in arguments.paths], arguments.out)


def _write(paths: list[Path], out: Path | None) -> None:
    from dsr.analysis.records import find_records
    from dsr.analysis.report import render
    from dsr.files import write_text
    from dsr.runs.folder import REPORT

    records = find_records(paths)
    out = (out or (paths[0] if len(paths) == 1 else Path())).expanduser()
    out = out / REPORT if out.is_dir() else out
    out.parent.mkdir(parents=True, exist_ok=True)
    write_text(out, render(records, ", ".join(path.resolve().name for path in paths)))
    print(f"Report of {len(records)} run{'s' * (len(records) > 1)}: {out}")
