"""Moved to model/imputation."""

from typing import Any

from nearkin.data.dataset import Dataset
from nearkin.model.imputation import imputer  # SHIM
from nearkin.model.imputation.imputer import BLOCK_CELLS as BLOCK_CELLS  # SHIM
from nearkin.model.imputation.imputer import can_be_filled as can_be_filled  # SHIM
from nearkin.model.imputation.imputer import imputation_errors as imputation_errors  # SHIM
from nearkin.model.imputation.imputer import impute as impute  # SHIM
from nearkin.model.imputation.reference import remember as remember  # SHIM


class Imputer(imputer.Imputer):  # SHIM: the fitted result should make the Imputer.
    @classmethod
    def of(cls, estimator: Any, dataset: Dataset) -> "Imputer":
        return cls(estimator._model, estimator._reference, estimator._aligned(dataset))
