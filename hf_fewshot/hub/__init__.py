"""Files on disk and on the Hugging Face Hub. Nothing here knows a model or imports torch."""
