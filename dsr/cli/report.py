"""`dsr-report`: one HTML page for runs and sweeps."""

import argparse
from pathlib import Path

from dsr.cli.console import prepare_process, short_errors
from dsr.errors import DsrError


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
    if out and not out.expanduser().is_dir() and out.suffix.lower() not in (".html", ".htm"):
        raise DsrError(
            f"A report is an HTML page, so -o must end in .html or be a folder, and {out} does neither."
        )

    from dsr.analysis.records import find_records
    from dsr.analysis.report import render
    from dsr.files import write_text
    from dsr.runs.folder import REPORT

    records = find_records(paths)
    out = (out or (paths[0] if len(paths) == 1 else Path())).expanduser()
    if out.is_dir():
        out /= REPORT
        if out.exists() and b"<title>dsr: " not in out.read_bytes():
            raise DsrError(f"{out} is not a report of dsr's, and would be lost. Name another file with -o.")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_text(out, render(records, ", ".join(path.resolve().name for path in paths)))
    print(f"Report of {len(records)} run{'s' * (len(records) > 1)}: {out}")
