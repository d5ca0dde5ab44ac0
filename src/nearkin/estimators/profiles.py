"""What a fitted estimator's clusters are like."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from nearkin.analysis.profiles import MOST_COLUMNS, profile_table
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.estimators.docs import with_entries
from nearkin.ingest.convert import as_dataset
from nearkin.ingest.frames import is_numbering


class Profiles:
    labels_: Array
    sample_ids_: Array
    _fitted_reading: Any
    predict: Any

    @with_entries
    def profiles(
        self, X: Any, *, present: Any = None, n_columns: int | None = MOST_COLUMNS
    ) -> pd.DataFrame:
        """Say what each cluster is like, in the columns' own units.

        Parameters
        ----------
        X : matrix, data frame, AnnData, MuData, graph, or a list or a dict of views
            Features of the fitted samples, as in ``fit``. With ids, any of them may be given, in
            any order. A model that was saved as anonymous assigns them anew.
        {present}
        n_columns : int or None, default=1000
            Of a wider view, only so many columns are described: those that differ most.

        Returns
        -------
        pandas.DataFrame
            A row for each ``view``, ``column`` and ``cluster``, from the ``count`` observed values
            of its members. ``value`` is their median, and ``overall`` that of all assigned samples.
            For a category, or zeros and ones, the ``statistic`` is the commonest value, and
            ``share`` and ``overall_share`` say how many have the cluster's ``value``.
            ``importance`` is how much the column differs between the clusters, from 0 (as by
            chance) to 1 (it is constant within each).
        """
        check_is_fitted(self)
        if X is None:
            raise InputError("Profiles describe the clusters by their features. Pass those as X.")
        dataset = as_dataset(X, present=present, reading=self._fitted_reading())
        is_anonymous = not len(self.labels_)
        labels = self.predict(dataset) if is_anonymous else self._labels_of(dataset.ids)
        return profile_table(dataset, labels, n_columns)

    def _labels_of(self, ids: pd.Index) -> Array:
        fitted = pd.Index(self.sample_ids_).astype(str)
        if is_numbering(ids) and not fitted.equals(ids.astype(str)):
            if len(ids) != len(fitted):
                raise InputError(
                    f"X has {len(ids):,} rows and no ids, and the model has {len(fitted):,} "
                    "samples. Pass the data as it was fitted."
                )
            return self.labels_
        rows = fitted.get_indexer(ids.astype(str))
        if (rows < 0).any():
            raise InputError(
                f"The model was not fitted on {listing(ids[rows < 0], 3)}. Pass fitted samples."
            )
        return np.asarray(self.labels_[rows])
