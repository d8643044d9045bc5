"""The scikit-learn estimator."""

from .estimator import FewShotClassifier

__all__ = ["FewShotClassifier"]
