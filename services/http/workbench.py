"""The web page and its assets."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)
_assets = StaticFiles(directory=Path(__file__).parents[1] / "web")


@router.get("/")
@router.get("/docs")
async def page(request: Request) -> Response:
    return await asset(request, "index.html")


@router.get("/static/{path:path}")
async def asset(request: Request, path: str) -> Response:
    response = await _assets.get_response(path, request.scope)
    response.headers["Cache-Control"] = "no-cache"  # so that an upgrade never mixes two versions
    return response
