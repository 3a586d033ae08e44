"""Train one stage: `python train.py --help` lists them."""

from dsr.cli.train import main

if __name__ == "__main__":
    main()
