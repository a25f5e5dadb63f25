"""Find themes: spectral clustering of a nearest-neighbour graph, then a linear classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tweetspan.insights.embeddings import unit
from tweetspan.insights.themes.features import Features
from tweetspan.spans.pieces import Floats, Ints

MOST = 12
_NEIGHBOURS = 30
_ENOUGH = 2000  # rows, for shared words to weigh as much as meaning; among few they are chance
_BLOCK = 1000  # rows of the similarity matrix at once
_UNRELATED = 0.15  # the cosine with a theme's centre below which a row is left out of it


def cluster(rows: Features) -> Ints:
    """Up to MOST clusters, and fewer for few rows."""
    from scipy.sparse import diags_array  # type: ignore[import-untyped]
    from sklearn.cluster import KMeans  # type: ignore[import-untyped]
    from sklearn.utils.extmath import randomized_svd  # type: ignore[import-untyped]

    size = len(rows.meaning)
    count = min(MOST, round(1.1 * size**0.5), size // 3)
    if count < 2:
        return np.zeros(size, np.int64)
    graph = _neighbours(rows, int(np.clip(size // (2 * count), 2, _NEIGHBOURS)))
    degrees = graph.sum(1)
    # Regularised, or each knot of near copies would take an eigenvector for itself.
    scale = diags_array((degrees + degrees.mean()) ** -0.5)
    shifted = scale @ graph @ scale + diags_array(np.full(size, 0.5))  # no negative eigenvalues
    vectors = randomized_svd(shifted, min(count, 9), n_oversamples=20, n_iter=60, random_state=0)[0]
    return KMeans(count, n_init=10, random_state=0).fit_predict(unit(vectors)).astype(np.int64)


def _neighbours(rows: Features, count: int) -> Any:
    from scipy.sparse import csr_array

    centred, size, nearest = unit(rows.meaning - rows.meaning.mean(0)), len(rows.meaning), []
    weight = min(max(size / _ENOUGH, 0.3), 1)
    for at in range(0, size, _BLOCK):
        block = slice(at, at + _BLOCK)
        similar = centred[block] @ centred.T + weight * (rows.terms[block] @ rows.terms.T).toarray()
        nearest.append(np.argpartition(-similar, count)[:, : count + 1].ravel())
    ends = np.concatenate(nearest)
    graph = csr_array((np.ones(len(ends)), ends, np.arange(size + 1) * (count + 1)), (size, size))
    return graph + graph.T


@dataclass(frozen=True, slots=True)
class Classifier:
    """Ridge regression from a row's features to its cluster."""

    weights: Floats  # (dimension and then term, cluster)
    bias: Floats
    centres: Floats  # (cluster, dimension)

    @classmethod
    def fit(cls, rows: Features, clusters: Ints) -> Self:
        from scipy.sparse import hstack
        from sklearn.linear_model import Ridge  # type: ignore[import-untyped]

        members = np.eye(clusters.max() + 1, dtype=np.float32)[clusters]
        inputs = hstack([rows.meaning, rows.terms], format="csr")
        ridge = Ridge(alpha=min(3, len(clusters) / 300), tol=1e-2).fit(inputs, members)
        weights = ridge.coef_.reshape(members.shape[1], -1).T
        return cls(weights, ridge.intercept_, unit(members.T @ rows.meaning))

    def assign(self, rows: Features) -> Ints:
        """-1 for a row that is unlike its best cluster."""
        meaning, terms = np.split(self.weights, [rows.meaning.shape[1]])
        best = (rows.meaning @ meaning + rows.terms @ terms + self.bias).argmax(1)
        return np.where((rows.meaning * self.centres[best]).sum(1) < _UNRELATED, -1, best)
