"""A web page for labelling a file. Only `app` and `server` need FastAPI and uvicorn."""
