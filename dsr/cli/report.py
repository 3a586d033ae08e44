"""`dsr-report`: one HTML page for runs and sweeps, and its plots as files."""

import argparse
from pathlib import Path

from dsr.cli.process import prepare_process, short_errors
from dsr.errors import DsrError


def main() -> None:
    parser = argparse.ArgumentParser(description="Write one self-contained HTML page that compares runs.")
    parser.add_argument("paths", nargs="+", type=Path, metavar="RUN_OR_SWEEP")
    parser.add_argument(
        "-o", "--out", type=Path, help="default: report.html in a single path, or else in this folder"
    )
    parser.add_argument(
        "--label",
        nargs=2,
        action="append",
        default=[],
        metavar=("WHICH", "TEXT"),
        help="name the runs in a folder, or those with a setting: --label bonus=count Counts",
    )
    parser.add_argument("--plots", type=Path, metavar="DIR", help="also write each plot there, with a CSV")
    parser.add_argument("--format", choices=("pdf", "svg", "png"), help="of the plots (default: pdf)")
    parser.add_argument("--trust", action="store_true", help="allow the code that a stranger's run names")
    arguments = parser.parse_intermixed_args()
    prepare_process()
    with short_errors():
        _write([path.expanduser() for path in arguments.paths], arguments)


def _write(paths: list[Path], arguments: argparse.Namespace) -> None:
    out = arguments.out
    if out and not out.expanduser().is_dir() and out.suffix.lower() not in (".html", ".htm"):
        raise DsrError(
            f"A report is an HTML page, so -o must end in .html or be a folder, and {out} does neither. "
            "For PDF or SVG, give --plots DIR."
        )

    from dsr.analysis.labels import with_labels
    from dsr.analysis.plots import write_plots
    from dsr.analysis.records import find_records
    from dsr.analysis.report import check_is_replaceable, write_report
    from dsr.runs.folder import REPORT

    records = with_labels(find_records(paths), arguments.label)
    out = (out or (paths[0] if len(paths) == 1 else Path())).expanduser()
    if out.is_dir():
        out /= REPORT
        check_is_replaceable(out)
    write_report(records, ", ".join(path.resolve().name for path in paths), out)
    print(f"Report of {len(records)} run{'s' * (len(records) > 1)}: {out}", flush=True)
    if arguments.plots or arguments.format:
        folder = (arguments.plots or out.parent / "plots").expanduser()
        plots = write_plots(records, folder, arguments.format or "pdf", arguments.trust)
        print(f"{plots} plots, with their numbers: {folder}")
