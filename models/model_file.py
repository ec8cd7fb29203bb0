"""The model file: versioned JSON that names its features and carries its own checksum."""

import base64
import json
import math
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, RootModel, ValidationError, model_validator

from angerline.errors import InputError
from angerline.features.catalogue import FEATURE_NAMES, MODEL_FEATURE_NAMES
from angerline.features.compiler import Floats
from angerline.features.learned.net import SHAPES, Net
from angerline.models.caller import CallerModel

SHIPPED = Path(__file__).parent / "pretrained" / "default.json"
FORMAT, VERSION = "angerline-model", 2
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
        if unknown := sorted(set(self.features).difference(MODEL_FEATURE_NAMES)):
            raise ValueError(
                f"it needs {len(unknown)} features that this version does not compute, "
                f"such as {unknown[0]!r}"
            )
        return self


class StoredNet(RootModel[dict[str, str]]):
    """Each of the net's arrays, as little-endian 16-bit floats in base64."""

    @classmethod
    def of(cls, arrays: Mapping[str, Floats]) -> Self:
        halves = {name: array.astype("<f2").tobytes() for name, array in arrays.items()}
        return cls({name: base64.b64encode(data).decode() for name, data in halves.items()})

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"{path} is not a net that `make net` wrote") from None

    def unpack(self) -> Net:
        return Net.of({name: self._array(name) for name in SHAPES})

    def _array(self, name: str) -> Floats:
        return np.frombuffer(base64.b64decode(self.root[name], validate=True), "<f2")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.root.keys() != SHAPES.keys():
            raise ValueError(f"its arrays must be {', '.join(SHAPES)}")
        for name, shape in SHAPES.items():
            array = self._array(name)
            if array.size != math.prod(shape) or not np.isfinite(array).all():
                raise ValueError(f"{name} must hold {math.prod(shape)} finite numbers")
        return self


class ModelFile(_Data):
    format: Literal["angerline-model"] = "angerline-model"
    version: Literal[1, 2] = 2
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
    caller: CallerModel | None = Field(None, description="For escalation. Format 1 has none.")
    net: StoredNet | None = Field(None, description="For the learned features, likewise.")
    traffic_rate: float | None = Field(
        None, gt=0, lt=1, description="The share of anger in the traffic that it was adapted to."
    )

    @model_validator(mode="after")
    def _has_its_net(self) -> Self:
        if self.net is None and not {*self.anger.features, *self.speech.features} <= {
            *FEATURE_NAMES
        }:
            raise ValueError("it weighs learned features, but holds no net to compute them")
        return self

    @property
    def checksum(self) -> str:
        return sha256(json.dumps(self._content(), sort_keys=True).encode()).hexdigest()

    def changed(self, how: str, **fields: Any) -> Self:
        history = [*self.history, how]
        return self.model_validate(dict(self) | fields | {"version": VERSION, "history": history})

    def _content(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)  # so a format 1 file keeps its checksum

    def save(self, path: Path) -> None:
        content = {**self._content(), "checksum": self.checksum}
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
        if not 1 <= version <= VERSION:
            raise InputError(
                f"{path} has format version {version}, "
                f"and this angerline reads versions up to {VERSION}: upgrade angerline"
            )
        checksum = content.pop("checksum", None)
        try:
            model = cls.model_validate(content)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "model"
            raise InputError(f"{path} cannot be used: {place}: {first['msg']}") from None
        if checksum != model.checksum:
            raise InputError(f"{path} is damaged: its content does not match its checksum")
        return model
