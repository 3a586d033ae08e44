"""The README's picture: python docs/make_picture.py DISCOVERY_RUN PELLET_RUN"""

import sys
from pathlib import Path

from PIL import Image

if __name__ == "__main__":
    options, pellets = (Path(run, "figures") for run in sys.argv[1:])
    panels = [
        Image.open(file)
        for file in (options / "decision_states.png", options / "option_ends.png", pellets / "subgoals.png")
    ]
    width, height = panels[0].size
    sheet = Image.new("RGB", (len(panels) * width, height), "white")
    for index, panel in enumerate(panels):
        sheet.paste(panel, (index * width, 0))
    sheet.save(Path(__file__).parent / "pictures/overview.png", optimize=True)
