"""A second look at what the detector found, or at a frame that was said to be a cropped face."""

import numpy as np

from hsface.acquisition.aligned import AlignedFace

# The less sure the mesh is, the surer the judge must be. At 1, it passed 96 % of real masks and 1 % of things that it
# was not fitted on.
_PRESENCES, _NEEDED_LOGITS = (0, 6, 12), (1, 0, -10)


def is_face(aligned: AlignedFace) -> bool:
    needed = np.interp(aligned.chip.presence, _PRESENCES, _NEEDED_LOGITS, right=-np.inf)
    return bool(aligned.logits.face > needed)
