"""Which texts a model cannot read: those that are too long, in another language, or made of unknown tokens."""

from collections import Counter
from collections.abc import Container, Sequence
from functools import cache
from typing import Any

import torch
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from ..hub.shipped import DEFAULT_MODEL, MULTILINGUAL_MODEL
from ..modeling import FewShotModel
from ..modeling.encoder.tokens import Inputs, Text, tokenize
from ..notes import notify

# How many times likelier than English another language is. Some English texts, such as product titles, pass `_LIKELY`.
# So where only a small share does, only the `_SURE` ones count.
_LIKELY, _SURE, _DOUBTFUL_SHARE = 30, 3000, 0.15
_FOREIGN_SHARE, _SAMPLE = 0.25, 200  # The multilingual model is weaker on English, so a few texts do not call for it.
_CHARACTERS = 200  # tell a text's language
_ENGLISH_WORDS = "yesterday the government built beautiful bridges"
_MULTILINGUAL_VOCABULARY = 100_000
_ADVICE = f'Fit with model="{MULTILINGUAL_MODEL}", which reads 50 languages and emoji.'


def default_model(*groups: Sequence[Text]) -> str:
    """The shipped model for these groups of texts, such as the examples and the pile."""
    for texts in groups:
        sample = texts[:: 1 + len(texts) // _SAMPLE]
        if sum(_foreign_odds(text) > _LIKELY for text in sample) > _FOREIGN_SHARE * len(sample):
            notify("multilingual", f"Many texts are not in English, so the model is {MULTILINGUAL_MODEL}.")
            return MULTILINGUAL_MODEL
    return DEFAULT_MODEL


class TextCheck:
    """Tokenises texts for a model, and counts those that it cannot read well."""

    def __init__(self, model: FewShotModel) -> None:
        self.tokenizer, self.max_length = model.tokenizer, model.config.max_length
        self.english_only = _is_english(model.tokenizer)
        self.counts: Counter[str] = Counter()

    def tokenize(self, texts: Sequence[Text], seen: Container[Text] = ()) -> Inputs:
        """The language of texts that were `seen` before is not told again."""
        inputs, cut = tokenize(self.tokenizer, texts, self.max_length)
        odds = torch.tensor([_foreign_odds(text) if self.english_only and text not in seen else 0.0 for text in texts])
        unknown = self._mostly_unknown(inputs) & (odds <= _SURE)
        likely, sure = (odds > _LIKELY) & ~unknown, odds > _SURE
        self.counts.update(
            all=len(texts), cut=cut, unknown=int(unknown.sum()), likely=int(likely.sum()), sure=int(sure.sum())
        )
        return inputs

    def report(self, noun: str) -> None:
        counts, of_all = self.counts, f"of {self.counts['all']} {noun}"
        if counts["cut"]:
            notify("cut", f"{counts['cut']} {of_all} were cut at max_length, {self.max_length} tokens.")
        if foreign := counts["likely" if counts["likely"] > _DOUBTFUL_SHARE * counts["all"] else "sure"]:
            notify(
                "unreadable", f"{foreign} {of_all} are not in English, and this model reads no other language.", _ADVICE
            )
        if counts["unknown"]:
            fault = f"{counts['unknown']} {of_all} are mostly made of words or signs that this model cannot read."
            if self.english_only:
                notify("unreadable", fault, _ADVICE)
            else:
                notify("unknown tokens", fault, "Choose a model whose vocabulary has them.")

    def _mostly_unknown(self, inputs: Inputs) -> torch.Tensor:
        ids, present = inputs["input_ids"], inputs["attention_mask"].bool()
        unknown = present & (ids == (-1 if self.tokenizer.unk_token_id is None else self.tokenizer.unk_token_id))
        known = present & ~torch.isin(ids, ids.new_tensor(self.tokenizer.all_special_ids))
        return unknown.sum(1) > known.sum(1)


def _is_english(tokenizer: Any) -> bool:
    """Whether a vocabulary is for English alone: it is small, and has English words whole."""
    pieces = tokenizer.backend_tokenizer.encode(_ENGLISH_WORDS, add_special_tokens=False)
    words = [token for token in pieces.ids if token != tokenizer.pad_token_id]
    is_whole = len(words) == len(_ENGLISH_WORDS.split()) and tokenizer.unk_token_id not in words
    return is_whole and tokenizer.vocab_size < _MULTILINGUAL_VOCABULARY


def _foreign_odds(text: Text) -> float:
    start = " ".join(part[:_CHARACTERS] for part in ([text] if isinstance(text, str) else text))
    chances = dict(_identifier().rank(start.encode(errors="ignore").decode()))
    return max(chances.values()) / max(chances["en"], 1e-30)


@cache
def _identifier() -> LanguageIdentifier:
    load = getattr(LanguageIdentifier, "from_model_file", None) or LanguageIdentifier.from_pickled_model  # before 0.4
    return load(MODEL_FILE, norm_probs=True)
