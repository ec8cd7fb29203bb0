"""Real-time anger detection for IVR telephone calls."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from angerline.detector import Detector
    from angerline.errors import InputError
    from angerline.features.catalogue import FEATURE_NAMES
    from angerline.features.extraction import extract_features
    from angerline.stream_options import StreamOptions

__all__ = ["FEATURE_NAMES", "Detector", "InputError", "StreamOptions", "extract_features"]

# Imported on first use, so that the client and the command line start without numba.
_HOMES = {
    "Detector": "angerline.detector",
    "FEATURE_NAMES": "angerline.features.catalogue",
    "InputError": "angerline.errors",
    "StreamOptions": "angerline.stream_options",
    "extract_features": "angerline.features.extraction",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("angerline")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'angerline' has no attribute {name!r}")
