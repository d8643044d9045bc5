"""Grad2Task (Wang, Wang, Rudzicz and Brudno, NeurIPS 2021)."""

from .model import BertForGrad2Task, Grad2TaskConfig

__all__ = ["BertForGrad2Task", "Grad2TaskConfig"]
