"""What all methods' heads are made from: the evidence about the classes, and its statistics."""
