"""The model file: versioned JSON that names its features and carries its own checksum."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from angerline.errors import InputError
from angerline.features.catalogue import FEATURE_NAMES

SHIPPED = Path(__file__).parent / "pretrained" / "default.json"
FORMAT, VERSION = "angerline-model", 1
MAX_BYTES = 16 * 2**20
# No feature can outvote the rest on a line that training never heard.
Z_LIMIT = 1.5


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Linear(_Data):
    """bias + sum(weight * z), where z is (feature - mean) / scale, held within +-Z_LIMIT."""

    features: list[str]
    mean: list[float]
    scale: list[Annotated[float, Field(gt=0)]]
    weights: list[float]
    bias: float

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({len(self.features), len(self.mean), len(self.scale), len(self.weights)}) > 1:
            raise ValueError("features, mean, scale and weights differ in length")
        if unknown := sorted(set(self.features).difference(FEATURE_NAMES)):
            raise ValueError(
                f"it needs {len(unknown)} features that this version does not compute, "
                f"such as {unknown[0]!r}"
            )
        return self


class ModelFile(_Data):
    format: Literal["angerline-model"] = "angerline-model"
    version: Literal[1] = 1
    history: list[str] = Field(description="A line for its training, and for each adaptation.")
    anger: Linear = Field(description="A turn's own score: the log-odds of anger.")
    baseline: tuple[float, float, float] = Field(description="Weights of `Baseline.evidence`.")
    speech: Linear = Field(description="Positive for speech, and negative for other sounds.")
    base_rate: float = Field(gt=0, lt=1, description="The share of anger that scores assume.")
    threshold: float = Field(description="The score from which a turn is angry.")
    calm_scores: list[float] = Field(
        min_length=2, description="Evenly spaced quantiles of calm turns' validation scores."
    )
    calm_own_score: float = Field(description="Their median, without the call's baseline.")

    @property
    def checksum(self) -> str:
        return sha256(json.dumps(self.model_dump(), sort_keys=True).encode()).hexdigest()

    def changed(self, how: str, **fields: Any) -> Self:
        return self.model_validate(self.model_dump() | fields | {"history": [*self.history, how]})

    def save(self, path: Path) -> None:
        content = {**self.model_dump(), "checksum": self.checksum}
        try:
            path.write_text(json.dumps(content, separators=(",", ":")) + "\n")
        except OSError as error:
            raise InputError(f"cannot write the model to {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                text = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"cannot read the model {path}: {error.strerror}") from error
        if len(text) > MAX_BYTES:
            raise InputError(f"{path} is not a model: it is over {MAX_BYTES // 2**20} MB")
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged or not a model: it is not JSON ({error})"
            ) from None
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise InputError(f"{path} is not an angerline model")
        if not isinstance(version := content.get("version"), int):
            raise InputError(f"{path} is damaged: its version is {version!r}, not a whole number")
        if version != VERSION:
            raise InputError(
                f"{path} has format version {version}, "
                f"and this angerline reads version {VERSION}: upgrade angerline"
            )
        checksum = content.pop("checksum", None)
        try:
            model = cls.model_validate(content)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise InputError(f"{path} cannot be used: {place}: {first['msg']}") from None
        if checksum != model.checksum:
            raise InputError(f"{path} is damaged: its content does not match its checksum")
        return model
