"""Intervals on kappa, on a corrected mean and on ratings, in the peers."""

import warnings

import numpy as np

KAPPA_RESAMPLES, RATING_RESAMPLES = 2000, 100


def scipy_kappa(labels):
    from scipy.stats import bootstrap
    from sklearn.metrics import cohen_kappa_score

    options = {"paired": True, "vectorized": False, "n_resamples": KAPPA_RESAMPLES, "method": "percentile", "rng": 0}
    return {"kappa": lambda: bootstrap(labels, cohen_kappa_score, **options).confidence_interval}


def ppi_interval(human, judge):
    from ppi_py import ppi_mean_ci

    known = ~np.isnan(human)
    with warnings.catch_warnings(action="ignore"):  # it divides by zero for a judge that passes everything
        return np.ravel(ppi_mean_ci(human[known], judge[known], judge[~known], alpha=0.05))


def ppi_python(groups):
    return {"ppi": lambda: np.ravel(list(map(ppi_interval, *groups)), order="F")}


def standardised(ratings):
    return (ratings - np.mean(ratings)) / np.std(ratings)


def choix_bootstrap(battles):
    """Its quickest solver, on a matrix of wins. It has no intervals, so the battles are resampled."""
    import choix

    first, second, systems = battles["first"], battles["second"], battles["systems"]

    def fit(cells):
        return choix.ilsr_pairwise_dense(np.bincount(cells, minlength=systems**2).reshape(systems, systems) * 1.0)

    def plain():
        rng = np.random.default_rng(0)
        cells = np.where(battles["won"], first * systems + second, second * systems + first)
        np.quantile([fit(rng.choice(cells, len(cells))) for _ in range(RATING_RESAMPLES)], [0.025, 0.975], axis=0)
        return standardised(fit(cells))

    return {"plain": plain}


def arena_rank_sandwich(battles):
    """Given its covariates ready made. Its intervals take the battles as independent."""
    import pandas as pd
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
    from arena_rank.utils.data_utils import ContextualPairDataset, PairDataset

    frame = pd.DataFrame(battles["texts"] | battles["covariates"])
    systems, features = battles["systems"], list(battles["covariates"])

    def ratings(model, dataset):
        result = model.compute_ratings_and_cis(dataset)
        return standardised(np.asarray(result["ratings"])[np.argsort(result["competitors"])])

    return {
        "plain": lambda: ratings(BradleyTerry(systems), PairDataset.from_pandas(frame)),
        "style": lambda: ratings(
            ContextualBradleyTerry(systems, len(features), reg=1e-6),
            ContextualPairDataset.from_pandas(frame, features, reweighted=False),
        ),
    }
