"""How one call's audio is encoded and cut into turns."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from angerline.features.audio.codecs import Encoding, sample_width


class StreamOptions(BaseModel):
    """The native protocol's query parameters; other platforms' handshakes translate to these."""

    model_config = ConfigDict(frozen=True)

    encoding: Encoding = "mulaw"
    rate: int = Field(8000, ge=8000, le=48000, description="Samples a second.")
    endpointing: Literal["auto", "manual"] = Field(
        "auto", description="Whether silence ends a turn, or only the client does."
    )
    silence_ms: int = Field(500, ge=100, le=5000, description="The pause that ends a turn.")
    interim_ms: int | None = Field(
        None, ge=200, le=60000, description="How often a running turn gets an early probability."
    )
    escalate_at: float | None = Field(
        None, gt=0, lt=1, description="The `level` at which this call escalates, if not the usual."
    )

    @property
    def bytes_per_second(self) -> int:
        return self.rate * sample_width(self.encoding)
