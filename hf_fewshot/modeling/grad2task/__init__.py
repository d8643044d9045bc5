"""Grad2Task (Wang, Wang, Rudzicz and Brudno, NeurIPS 2021)."""

from .config import Grad2TaskConfig
from .model import BertForGrad2Task

__all__ = ["BertForGrad2Task", "Grad2TaskConfig"]
