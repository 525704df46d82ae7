"""Whether a model is sent the temperature that it is given."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

import anyio
from inspect_ai.model import ChatMessageUser, GenerateConfig, get_model


def ignores_temperature(model: str, config: GenerateConfig) -> bool:
    """Inspect drops it for reasoning models, by rules that it does not publish.

    So a request is built and looked at. It is never sent.
    """
    if model.partition("/")[0] not in ("openai", "anthropic") or model.count("/") > 1:
        return False
    return _is_dropped(model, config.model_copy(update={"temperature": None}).model_dump_json(exclude_none=True))


@cache
def _is_dropped(model: str, settings: str) -> bool:
    config = GenerateConfig.model_validate_json(settings)
    quiet = logging.getLogger("inspect_ai.model")
    level = quiet.level
    quiet.setLevel(logging.ERROR)
    try:
        # In its own thread, since a notebook's event loop is already running.
        with ThreadPoolExecutor(1) as thread:
            request = thread.submit(anyio.run, _request, model, config).result()
    finally:
        quiet.setLevel(level)
    return request is not None and "temperature" not in request


async def _request(name: str, config: GenerateConfig) -> dict[str, Any] | None:
    import httpx2

    bodies: list[dict[str, Any]] = []

    def refuse(request: httpx2.Request) -> httpx2.Response:
        bodies.append(json.loads(request.content))
        return httpx2.Response(400, json={"error": {"message": "not sent"}})

    config = config.merge(GenerateConfig(temperature=0.5, max_retries=0, batch=False, cache=False))
    async with httpx2.AsyncClient(transport=httpx2.MockTransport(refuse)) as client:
        with suppress(Exception):
            provider = get_model(name, config=config, api_key="unused", memoize=False, http_client=client).api
            await provider.generate([ChatMessageUser(content="?")], [], "none", config)
    return bodies[-1] if bodies else None
