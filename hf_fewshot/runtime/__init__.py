"""What turns embeddings into labels, and ONNX graphs into embeddings. Nothing here imports torch."""
