"""What a classifier says of a pile, beyond each text's label."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.embedding import check_pairs
from ..core.inputs import check_texts
from ..core.labelling import DecisionRule
from ..core.texts import spelling
from .explanation import Explainer, Explanation
from .groups import Group, find_groups
from .ranking import rank
from .saving import Saving
from .validation import check_checked, check_count, check_groups, either


class BaseClassifier(Saving):
    """`FewShotClassifier` without scikit-learn, which takes seconds to import."""

    def counts(self, texts: Any, checked: Mapping[int, Any] | None = None, by: Any = None) -> dict[Any, Any]:
        """For each class, how many of the texts it has: an `estimate`, and a 95% interval from `low` to `high`.

        Only texts that were drawn at random can show the classifier's mistakes. With none, the estimate is the sum of
        its probabilities, and the interval is from 0 to all the texts.

        Args:
            checked: The true labels of a random sample of the texts, by their positions, with `None` for one that was
                skipped. They may also be among the examples, if the classifier has kept those.
            by: A group for each text, such as its region or month. The result then has the counts of each group.
        """
        labeller = self.labeller()
        texts = check_texts(texts, pairs=labeller.embedder.pairs)
        labels, drawn = check_checked(checked, len(texts), labeller.head.classes.tolist())
        groups = None if by is None else check_groups(by, len(texts))
        probabilities = labeller.collect(texts, lambda chunk: chunk.probabilities, self.progress)
        # Without a sample, the texts that are examples count as any others do.
        coding = self.fitted_.coding(texts if drawn else (), probabilities, labels, drawn)
        return coding.counts() if groups is None else coding.counts_by(groups)

    def score(self, texts: Any, labels: Any = None, sample_weight: Any = None, *, y: Any = None) -> float:
        """The accuracy on labelled texts, given as they are to `fit`. A list of labels is right if all of it is."""
        from .scores import compare

        outcome = compare(self.labeller(), texts, either(labels, y), self.progress)
        return float(np.average(outcome.right, weights=sample_weight))

    def explain(self, texts: Any, count: int = 3) -> list[Explanation]:
        """For each text its label, the runner-up, and the `count` nearest examples of any class."""
        count, labeller = check_count(count, "count", 1), self.labeller()
        explainer = Explainer(self.fitted_.embedded_examples("explain"), labeller.head, count)
        return labeller.collect(texts, lambda chunk: np.fromiter(explainer(chunk), object), self.progress).tolist()

    def suggest(self, texts: Any, count: int = 10) -> np.ndarray:
        """The positions of the `count` texts that are most worth labelling: the closest calls, the closest first.

        Blank texts, repeats and the examples' own texts are passed over. Before any fit, they are those of `groups`.
        """
        if not self.__sklearn_is_fitted__():
            return np.array([group.position for group in self.groups(texts, count)], int)
        count, labeller = check_count(count, "count", 1), self.labeller()
        texts = check_texts(texts, pairs=labeller.embedder.pairs)
        seen = {"", *(spelling(text) for text, _ in self.examples_ or ())}
        positions = []
        for position, key in enumerate(map(spelling, texts)):
            if key not in seen:
                seen.add(key)
                positions.append(position)
        fresh = [texts[position] for position in positions]
        margins = labeller.collect(fresh, lambda chunk: labeller.head.margins(chunk.probabilities), self.progress)
        return np.array(positions, int)[margins.argsort(kind="stable")[:count]]

    def groups(self, texts: Any, count: int = 10) -> list[Group]:
        """Divide texts into `count` groups of like ones, the largest first. It needs no fit.

        Each has the `position` of its most typical text, its `size`, and the `words` that set it apart.
        """
        count, texts = check_count(count, "count", 1), check_texts(texts)
        embedder = self.embedder(texts)

        def embed(positions: list[int]) -> np.ndarray:
            with embedder.running(len(positions), self.progress):
                return embedder.embed([texts[position] for position in positions])

        return find_groups(texts, count, embed, embedder.clean_mail)

    def find(self, texts: Any, positives: Any = (), negatives: Any = (), description: str | None = None) -> np.ndarray:
        """A score for each text, which is higher the more it is like what is sought. It needs no fit.

        The scores rank the texts of one call. They are no probabilities.

        Args:
            positives: Texts of the kind that is sought.
            negatives: Texts that are not, best of all some that were ranked high by mistake.
            description: A few words on what is sought, beside the positives or in their place.
        """
        texts = check_texts(texts)
        positives, negatives = check_texts(positives, "positives"), check_texts(negatives, "negatives")
        if not isinstance(description, str | None):
            raise TypeError(f"description must be a string, not {type(description).__name__}.")
        sought = [list(filter(spelling, own)) for own in (positives, [description or ""])]
        if not any(sought):
            raise ValueError("There is nothing to look for. Give positive examples, or a description.")
        embedder = self.embedder(texts, *sought)
        wanted, unwanted = np.concatenate([embedder.embed(own) for own in sought]), embedder.embed(negatives)
        with embedder.running(len(texts), self.progress):
            return rank(embedder, texts, wanted, unwanted)

    def embed(self, texts: Any) -> np.ndarray:
        """The embeddings [texts, size], for search, clustering or another classifier. It needs no fit."""
        texts = check_texts(texts)
        encoder = self.encoder(texts)
        embedder = self._embedder_of(encoder)
        with embedder.running(len(texts), self.progress):
            if encoder.config.embed_inner_layers:
                return embedder.embed(texts)
            return encoder.embed_last_layer(embedder.tokenize(texts or [""]))[: len(texts)]


def predict_together(classifiers: Mapping[Any, BaseClassifier], texts: Any) -> dict[Any, np.ndarray]:
    """What each classifier's `predict` gives, under its key. Those on the same model embed the texts only once."""
    labellers = {key: classifier.labeller() for key, classifier in classifiers.items()}
    alike = defaultdict(list)
    for key, (embedder, _) in labellers.items():
        texts = check_texts(texts, pairs=embedder.pairs)
        check_pairs(embedder.pairs, texts)
        alike[embedder.name].append(key)
    labels = defaultdict(list)
    for keys in alike.values():
        embedder = labellers[keys[0]].embedder
        with embedder.running(len(texts), any(classifiers[key].progress for key in keys)):
            for embeddings in embedder.chunks(texts):
                for key in keys:
                    head = labellers[key].head
                    labels[key].append(DecisionRule(head).predict(head.probabilities(embeddings), embeddings))
    return {key: np.concatenate(labels[key]) for key in classifiers}
