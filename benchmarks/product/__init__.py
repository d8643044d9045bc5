"""The accuracy, speed and size of the classifier, beside its peers."""
