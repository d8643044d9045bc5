"""The scikit-learn estimator."""

from .estimator import FewShotClassifier, predict_together

__all__ = ["FewShotClassifier", "predict_together"]
