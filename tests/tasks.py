"""Made-up tasks in the tiny encoders' vocabulary."""

import json
import random

from datasets import Dataset

from .tiny import WORDS


def rows(classes=3, size=12, seed=0, pairs=False, first=0):
    """`size` different texts of each class. A class is told by one word among random others."""
    generator, made = random.Random(seed), {}
    for index in range(first, first + classes):
        while len(made) < (index - first + 1) * size:
            words = [WORDS[index], *generator.choices(WORDS[15:], k=generator.randint(2, 5))]
            generator.shuffle(words)
            made[" ".join(words)] = WORDS[index]
    return [{"text": text, "label": label} | ({"text_pair": "the"} if pairs else {}) for text, label in made.items()]


def task(*args, **kwargs):
    return Dataset.from_list(rows(*args, **kwargs))


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_vectors(path, width=12):
    generator = random.Random(0)
    lines = [f"{word} {' '.join(f'{generator.gauss(0, 1):.3f}' for _ in range(width))}" for word in WORDS]
    path.write_text("\n".join([f"{len(WORDS)} {width}", *lines]) + "\n")
    return path
