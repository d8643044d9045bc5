"""The classes' statistics under the name by which methods import them."""

from ...core.heads.statistics import ClassStatistics

__all__ = ["ClassStatistics"]
