"""Classifiers on the shipped checkpoints, and what is compared of them."""

from pathlib import Path

from safetensors.torch import load_file, save_file

from hf_fewshot import FewShotClassifier, evaluate
from hf_fewshot.hub.shipped import shipped_folders

DATA = Path(__file__).with_name("data")

EXAMPLES = [
    ("I was charged twice", "billing"),
    ("Please send the invoice", "billing"),
    ("My refund is late", "billing"),
    ("The price on my bill is wrong", "billing"),
    ("I forgot my password", "billing"),  # wrong on purpose, so that `evaluate` has a suspect and a repeat
    ("The app crashes", "bug"),
    ("I get an error on saving", "bug"),
    ("The screen goes blank", "bug"),
    ("I forgot my password", "login"),
    ("My account is locked", "login"),
    ("I cannot sign in", "login"),
    ("The password reset link has expired", "login"),
]
TEXTS, LABELS = map(list, zip(*EXAMPLES, strict=True))
TESTS = {
    "Why did you bill me again?": "billing",
    "It freezes at the start": "bug",
    "It crashes when I sign in to pay": "login",
    "What a lovely day for a picnic": "bug",
}
QUERIES = list(TESTS)
DEMO = ["classify", "inbox.csv", "--examples", "examples.csv", "--model", "tart-minilm"]  # in DATA


def several_labels():
    texts = [*TEXTS, "It crashed, and I was billed twice", "Thank you, have a nice day"]
    labels = [*([label] for label in LABELS), ["billing", "bug"], []]
    return FewShotClassifier("tart-minilm", device="cpu").fit(texts, labels)


def add_to(classifier):
    classifier.partial_fit(["Can I pay by card?", "My parcel is late"], ["billing", "delivery"])
    return classifier.partial_fit(classes={"praise": "the customer is happy"})


def fit(model, **params):
    return FewShotClassifier(model, device="cpu", **params).fit(TEXTS, LABELS)


# Each case's shipped checkpoint, and how it is fitted.
SAVED = {
    "tart": ("tart-minilm", lambda: fit("tart-minilm", descriptions={"bug": "a fault in the software"})),
    "grad2task": ("grad2task-minilm", lambda: fit("grad2task-minilm")),
    "several-labels": ("tart-minilm", several_labels),
}


def tuned():
    return fit("tart-minilm", tune_steps=3)


def fields(value):
    """Results as JSON has them, with named tuples by their fields' names."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: fields(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(fields, value))
    return fields(value.tolist()) if hasattr(value, "tolist") else value


def report(*arguments):
    found = evaluate(*arguments)
    names = "accuracy interval size cross_validated summary classes confusions coverage suspects repeats"
    return {name: getattr(found, name) for name in names.split()}


def results(classifier, cross_validate=True):
    labels = [[label] if isinstance(classifier.examples_[0][1], list) else label for label in TESTS.values()]
    found = {
        "classes": classifier.classes_,
        "examples": classifier.examples_,
        "predict": classifier.predict(QUERIES),
        "predict_proba": classifier.predict_proba(QUERIES),
        "novelty": classifier.novelty(QUERIES),
        "explain": classifier.explain(QUERIES[:2], count=2),
        "suggest": classifier.suggest(QUERIES, count=2),
        "score": classifier.score(QUERIES, labels),
        "evaluate": report(classifier) if cross_validate else report(classifier, QUERIES, labels),
    }
    return fields(found)


def assemble(case, folder):
    """Make the folder that the release saved: the shipped checkpoint in float32, and what `data/` has of the case."""
    shipped, own = shipped_folders()[SAVED[case][0]], DATA / case
    weights = {name: value.float() for name, value in load_file(shipped / "model.safetensors").items()}
    save_file(weights | load_file(own / "task.safetensors"), folder / "model.safetensors", {"format": "pt"})
    for file in [shipped / "tokenizer_config.json", *own.glob("*.json*"), own / "modeling_fewshot.py"]:
        (folder / file.name).write_bytes(file.read_bytes())
    tokenizer = (shipped / "tokenizer.json").read_bytes()  # It keeps the length at which it last cut texts.
    (folder / "tokenizer.json").write_bytes(tokenizer.replace(b'"max_length": 64,', b'"max_length": 256,'))
    return folder


def without_progress(printed):
    """The notes on standard error. Progress bars have timings."""
    return "".join(line for line in printed.splitlines(True) if not line.startswith(("Learning", "Labelling")))
