"""A web page for labelling a file. Only `page` and `server` need Gradio."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # Here it comes before any module of the page imports Gradio.
