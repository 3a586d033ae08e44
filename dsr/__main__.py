"""`python -m dsr` is the same program as `dsr-train`."""

from dsr.cli.train import main

if __name__ == "__main__":
    main()
