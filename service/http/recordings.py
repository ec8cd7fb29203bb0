"""The route that scores a whole recording."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from angerline.service.http.dependencies import JSON, MAY_STREAM
from angerline.service.http.uploads import RecordingOptions, ScoredRecording, Uploads
from angerline.service.refusal import Refusal

router = APIRouter(dependencies=MAY_STREAM)


@router.post(
    "/v1/score",
    response_model=ScoredRecording,
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": {}}}},
)
async def score(request: Request, options: Annotated[RecordingOptions, Query()]) -> Response:
    """Find and score the turns of the recording in the body. Nothing is kept or published."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Refusal(415, "send the recording itself as the body: curl --data-binary @FILE")
    uploads: Uploads = request.app.state.uploads
    declared_bytes = int(request.headers.get("content-length", 0))
    return Response(await uploads.score(request.stream(), declared_bytes, options), media_type=JSON)
