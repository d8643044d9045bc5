"""MAML (Finn, Abbeel and Levine, ICML 2017), as Bao et al. (ICLR 2020) run it on text."""

from huggingface_hub.dataclasses import strict

from .heads import MAMLHead
from .readers import ReaderName, ReadingBaseline, ReadingConfig


@strict
class MAMLConfig(ReadingConfig):
    model_type = "maml"

    reader: ReaderName = "mean"
    inner_steps: int = 10
    inner_rate: float | int = 0.1


class MAML(ReadingBaseline):
    """The task holds the weights of an MLP after a few steps on the examples. The reader does not adapt."""

    config_class = MAMLConfig

    def build(self) -> None:
        self.head = MAMLHead(self.encoder.embedding_size, 300, self.config.inner_steps, self.config.inner_rate)
