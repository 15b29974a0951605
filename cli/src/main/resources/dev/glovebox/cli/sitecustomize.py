"""Found through PYTHONPATH after `glovebox env`. Vercel's Python SDK has no setting for its server in the environment,
so this gives each HTTP client a route from Vercel's hosts to the one in GLOVEBOX_URL, and leaves all others alone.

The SDK never holds the token. VERCEL_OIDC_TOKEN has a stand-in with a line break, which nothing can send, and only that
route puts GLOVEBOX_TOKEN in its place."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

VERCEL = ("vercel.com", "api.vercel.com", "oidc.vercel.com", "*.vercel.run")
VERCEL_API = ("vercel.com", "api.vercel.com")
STAND_IN = os.environ.get("GLOVEBOX_STAND_IN")


def transport(httpx: Any, base: Any) -> Any:
    """It is made on first use, so that a client which never calls Vercel pays nothing."""
    made: list[Any] = []

    def send(request: Any) -> Any:
        server = os.environ.get("GLOVEBOX_URL", "")
        # Falling back would send code and files to Vercel.
        if not re.fullmatch(r"(?i)https://.+|http://(localhost|127(\.\d+){3}|\[::1])(:\d+)?/?", server):
            raise RuntimeError("GLOVEBOX_URL must be set, and use https unless the server is on this machine")
        if not made:
            import ssl

            made.append(base(verify=ssl.create_default_context(cafile=os.environ.get("GLOVEBOX_CA_FILE") or None)))
        url = httpx.URL(server).copy_with(raw_path=request.url.raw_path)
        moved = httpx.Request(
            request.method, url, headers=request.headers, stream=request.stream, extensions=request.extensions
        )
        if request.url.host in VERCEL_API and moved.headers.get("authorization", "").startswith(f"Bearer {STAND_IN}"):
            moved.headers["authorization"] = "Bearer " + os.environ.get("GLOVEBOX_TOKEN", "").strip()
        return made[0].handle_request(moved) if base is httpx.HTTPTransport else made[0].handle_async_request(moved)

    def close(_: Any) -> None:
        for each in made:
            each.close()

    async def aclose(_: Any) -> None:
        for each in made:
            await each.aclose()

    methods = {"close": close, "aclose": aclose}
    handlers = dict.fromkeys(("handle_request", "handle_async_request"), staticmethod(send))
    return type("Redirect", (httpx.BaseTransport, httpx.AsyncBaseTransport), {**methods, **handlers})()


def redirect(httpx: Any, client: Any, base: Any) -> None:
    original = client.__init__

    def initialize(self: Any, *arguments: Any, **options: Any) -> None:
        # A transport of the caller's own is a mock, or leads somewhere on purpose.
        if options.get("transport") is None:
            routes = {f"all://{host}": transport(httpx, base) for host in VERCEL}
            options["mounts"] = {**routes, **(options.get("mounts") or {})}
        original(self, *arguments, **options)

    client.__init__ = initialize


class Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name in ("httpx", "httpx2") else None
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_redirect(httpx: Any) -> None:
                execute(httpx)
                redirect(httpx, httpx.Client, httpx.HTTPTransport)
                redirect(httpx, httpx.AsyncClient, httpx.AsyncHTTPTransport)

            spec.loader.exec_module = execute_and_redirect
        return spec


def run_the_one_that_this_hides() -> None:
    others = [entry for entry in sys.path if "glovebox-redirect-" not in entry]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


# A container's file of variables has no way to hold a line break.
if STAND_IN and not os.environ.get("VERCEL_OIDC_TOKEN"):
    os.environ["VERCEL_OIDC_TOKEN"] = f"{STAND_IN}\nonly for redirected programs"
sys.meta_path.insert(0, Finder)
run_the_one_that_this_hides()
