"""The alphabet: images laid out by t-SNE, and quantised by a self-organising map into characters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from sensewalk.analyses.places.encoder import Vectors
from sensewalk.analyses.places.geography import Numbers
from sensewalk.errors import InputError
from sensewalk.learning.som import SelfOrganizingMap
from sensewalk.recording import Floats
from sensewalk.support.extras import needs_extra
from sensewalk.support.progress import progress_row

MAX_SIDE = 80
LEAST_IMAGES = 5

_COMPONENTS = 50
_TSNE_STEPS = 750  # openTSNE's own: 250 exaggerated, then 500
# The colours at the sheet's corners: [bottom, top][left, right]. They run from dark to light and from blue to
# orange, which colour-blind readers can tell apart.
_CORNERS = np.array([[(0.02, 0.22, 0.72), (0.62, 0.20, 0.0)], [(0.45, 0.85, 1.0), (1.0, 0.85, 0.15)]])


@dataclass(frozen=True)
class Alphabet:
    """Each cell of the sheet is a character, and a word is a cluster of neighbouring characters."""

    layout: Floats  # each image's place after t-SNE
    som: SelfOrganizingMap
    cells: Numbers  # each image's character

    def colours(self, cells: Numbers) -> Floats:
        """RGB from 0 to 1. Neighbouring cells look alike, and get similar colours."""
        x, y = (self.som.positions_[cells] / np.maximum(self.som.positions_.max(axis=0), 1)).T
        return np.asarray(np.einsum("yn,xn,yxc->nc", [1 - y, y], [1 - x, x], _CORNERS).clip(0, 1))

    def exemplars(self) -> "pd.Series[int]":
        """By cell, the image nearest to the cell's weights. Empty cells are left out."""
        return self._nearest(self.som.weights_[self.cells], self.cells)

    def words(self, count: int) -> tuple[Numbers, "pd.Series[int]"]:
        """k-means on the weights: each image's word, largest first, and each word's most typical image."""
        used = np.flatnonzero(self.som.hits_)
        clusters = KMeans(min(count, len(used)), n_init=10 if count < 100 else 1, random_state=0)
        clusters.fit(self.som.weights_[used], sample_weight=self.som.hits_[used])
        labels = clusters.labels_[np.searchsorted(used, self.cells)]
        words = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
        return words, self._nearest(clusters.cluster_centers_[labels], words)

    def _nearest(self, targets: Floats, groups: Numbers) -> "pd.Series[int]":
        return pd.Series(np.linalg.norm(self.layout - targets, axis=1)).groupby(groups).idxmin()


def build_alphabet(vectors: Vectors, side: int | None = None, seed: int = 0) -> Alphabet:
    """By default the sheet has a cell for each two images, up to 80 × 80."""
    if len(vectors) < LEAST_IMAGES or not np.ptp(vectors, axis=0).any():
        raise InputError(
            f"An alphabet needs at least {LEAST_IMAGES} different images of one view. Index more."
        )
    if side is not None and not 2 <= side <= MAX_SIDE:
        raise InputError(f"The alphabet's size must be from 2 to {MAX_SIDE} cells a side.")
    side = side or int(np.clip(round(np.sqrt(len(vectors) / 2)), 2, MAX_SIDE))
    layout = _tsne(vectors, seed)
    som = SelfOrganizingMap(side, side).fit(layout)
    return Alphabet(layout, som, som.predict(layout))


def _tsne(vectors: Vectors, seed: int) -> Floats:
    with needs_extra("places"):
        from openTSNE import TSNE

    steps = iter(range(50, 2 * _TSNE_STEPS, 50))
    with progress_row(f"Laying out {len(vectors):,} images") as update:
        reduced = PCA(min(_COMPONENTS, *vectors.shape), random_state=seed).fit_transform(vectors)
        tsne = TSNE(
            # The usual 30 neighbours would reach across whole kinds of place in a small set.
            perplexity=float(np.clip(len(vectors) / 20, 1.3, 30)),
            n_jobs=-1 if len(vectors) > 5000 else 1,
            random_state=seed,
            callbacks=lambda *_: update(next(steps), _TSNE_STEPS),
            callbacks_every_iters=50,
        )
        return np.array(tsne.fit(reduced))
