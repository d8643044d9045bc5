"""The routes. Requests, answers and errors have the shapes of Hugging Face's text-embeddings-inference."""

import asyncio
import hmac
from collections.abc import Coroutine, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException as AnyHTTPException

from ..core.answers import OPTIONS, Query
from ..core.embedding import check_pairs
from ..core.labelling import Labeller
from ..core.texts import Text
from ..notes import InputError
from .batching import Batcher, QueueFullError
from .listening import SizeLimit

_INPUTS = 'inputs must be a text, a pair ["first", "second"], or a batch of either: [["one text"], ["another"]].'
_OPTIONS = f"Options go beside inputs, or in parameters: {', '.join(OPTIONS)}."
_EXAMPLE: Any = {"inputs": "I was charged twice", "top_k": 3}
_ERROR_TYPES = {400: "Empty", 401: "Unauthorized", 404: "NotFound", 429: "Overloaded"}


class Limits(NamedTuple):
    request_bytes: int
    request_texts: int
    waiting_texts: int


class PredictRequest(BaseModel):
    # `Query` reads the options, and refuses any that it does not know.
    model_config = ConfigDict(extra="allow", json_schema_extra={"description": _OPTIONS, "examples": [_EXAMPLE]})

    inputs: str | list[str] | list[list[str]] = Field(description=_INPUTS)


class Prediction(BaseModel):
    label: str
    score: float


class Error(BaseModel):
    error: str
    error_type: str


def create_app(labellers: Mapping[str, Labeller], limits: Limits, token: str | None = None) -> FastAPI:
    """`labellers` are by name. With a `token`, all but the health check and the documentation needs it."""
    batcher = Batcher((labeller.embedder for labeller in labellers.values()), limits.waiting_texts)
    app = FastAPI(title="hf-fewshot", redoc_url=None)

    async def authorize(
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if given is None or not hmac.compare_digest(given.credentials.encode(), str(token).encode()):
            raise HTTPException(401, "The token is missing or wrong.", {"WWW-Authenticate": "Bearer"})

    guarded = APIRouter(dependencies=[Depends(authorize)] if token else [], responses={"4XX": {"model": Error}})
    answer = list[Prediction] | list[list[Prediction]]
    first = next(iter(labellers))

    async def label(name: str, body: PredictRequest, request: Request, nested: bool) -> JSONResponse:
        if name not in labellers:
            raise HTTPException(404, "No classifier has this name. GET /info lists them.")
        if request.query_params:
            raise HTTPException(422, "Options belong in the body, and not in the address.")
        embedder, head = labellers[name]
        texts, is_batch = _texts(body.inputs, embedder.pairs, limits.request_texts)
        try:
            query = Query.of(texts, head, body.model_extra or {})
        except ValueError as error:
            raise HTTPException(422, str(error)) from None
        try:
            embeddings = await _while_connected(request, batcher.embed(embedder, query.present))
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except QueueFullError:
            raise HTTPException(429, "Too many texts are waiting. Try again later.", {"Retry-After": "1"}) from None
        answers = await asyncio.to_thread(query.answers, embeddings)
        return JSONResponse(answers if is_batch or nested else answers[0])

    @guarded.post("/predict", response_model=answer)
    async def predict(body: PredictRequest, request: Request) -> JSONResponse:
        """Label texts with the first classifier. Each text gets every label, from the likeliest down."""
        return await label(first, body, request, nested=False)

    @guarded.post("/predict/{name}", response_model=answer)
    async def predict_by_name(name: str, body: PredictRequest, request: Request) -> JSONResponse:
        """Label texts with the classifier of this name."""
        return await label(name, body, request, nested=False)

    @guarded.post("/", response_model=list[list[Prediction]])
    async def classify(body: PredictRequest, request: Request) -> JSONResponse:
        """As /predict, but one text is answered as a batch of one, which is what `InferenceClient` expects."""
        return await label(first, body, request, nested=True)

    @guarded.post("/models/{name}", response_model=list[list[Prediction]])
    async def classify_by_name(name: str, body: PredictRequest, request: Request) -> JSONResponse:
        """As /, with the classifier of this name."""
        return await label(name, body, request, nested=True)

    @guarded.get("/info")
    async def info() -> dict[str, Any]:
        """The classifiers with their labels, and the limits."""
        classifiers = {
            name: {
                "labels": list(map(str, head.classes.tolist())),
                "multi_label": head.multi_label,
                "text_pairs": embedder.pairs,
            }
            for name, (embedder, head) in labellers.items()
        }
        return {"classifiers": classifiers, "limits": limits._asdict()}

    @app.get("/health")
    async def health() -> dict[str, str]:
        """It answers once all classifiers are ready, also while the server is busy."""
        return {"status": "ok"}

    app.include_router(guarded)
    app.add_middleware(SizeLimit, most=limits.request_bytes)
    app.add_exception_handler(AnyHTTPException, _refusal)
    app.add_exception_handler(RequestValidationError, _refusal)
    return app


async def _while_connected(request: Request, work: Coroutine[None, None, np.ndarray]) -> np.ndarray:
    """Cancel the work if the client hangs up. Once the body is read, that is the only message that can come."""
    working, hanging_up = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, hanging_up], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(499, "The client hung up.")
        return working.result()
    finally:
        working.cancel()
        hanging_up.cancel()


def _texts(inputs: Any, pairs: bool | None, most: int) -> tuple[list[Text], bool]:
    """The texts, and whether they came as a batch."""
    if not inputs and not isinstance(inputs, str):
        raise HTTPException(400, "inputs is empty.")
    is_batch = not isinstance(inputs, str) and isinstance(inputs[0], list)
    rows = inputs if is_batch else [[inputs] if isinstance(inputs, str) else inputs]
    if len(rows) > most:
        raise HTTPException(413, f"The request has {len(rows)} texts, and the limit is {most}.")
    if {len(row) for row in rows} not in ({1}, {2}):
        raise HTTPException(422, _INPUTS)
    texts: list[Text] = [row[0] if len(row) == 1 else (row[0], row[1]) for row in rows]
    try:
        check_pairs(pairs, texts)
    except ValueError as error:
        raise HTTPException(422, f"{error} {_INPUTS}") from None
    return texts, is_batch


async def _refusal(_: Request, error: Any) -> JSONResponse:
    """FastAPI's own answer to a wrong body would repeat the texts."""
    if isinstance(error, RequestValidationError):
        error = HTTPException(422, f"The body must be JSON, sent as application/json, with the key inputs. {_INPUTS}")
    body = {"error": error.detail, "error_type": _ERROR_TYPES.get(error.status_code, "Validation")}
    return JSONResponse(body, error.status_code, error.headers)
