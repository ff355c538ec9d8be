"""The shapes that stand for actions in a grid's cells."""

import numpy as np
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

STILL_MARKERS = "oDPX*s^vph<>"
# Where the shaft begins, its half width, where the head begins, and its half width. The tip is 1.
ARROW_PARTS = {
    "whole": (-0.8, 0.085, 0.3, 0.36),
    "half": (-0.08, 0.085, 0.45, 0.32),
    "tie": (0.0, 0.035, 0.62, 0.19),
}


def arrow(heading: int, part: str) -> MarkerStyle:
    """A `whole` arrow crosses its cell; a `half` and the thinner `tie` leave its middle."""
    tail, shaft, neck, head = ARROW_PARTS[part]
    upper = np.array([(tail, shaft), (neck, shaft), (neck, head)])
    outline = np.vstack([upper, [(1, 0)], upper[::-1] * [1, -1], upper[:1]])
    length = 0.8 if part == "whole" else 1.0
    centred = Affine2D().translate(-0.05 * (part == "whole"), 0).scale(length)
    return MarkerStyle(Path(outline, closed=True), transform=centred.rotate_deg(45 * heading))
