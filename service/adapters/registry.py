"""The adapter for each WebSocket route."""

from collections.abc import Callable
from functools import partial

from angerline.service.adapters import binary_family, json_family
from angerline.service.adapters.azure import AzureAdapter
from angerline.service.adapters.base import Adapter, Handshake
from angerline.service.adapters.genesys import GenesysAdapter
from angerline.service.adapters.native import NativeAdapter

ADAPTERS: dict[str, Callable[[Handshake], Adapter]] = {
    "native": NativeAdapter,
    **{
        platform: partial(json_family.JsonAdapter, dialect)
        for platform, dialect in json_family.DIALECTS.items()
    },
    **{
        platform: partial(binary_family.BinaryAdapter, dialect)
        for platform, dialect in binary_family.DIALECTS.items()
    },
    "genesys": GenesysAdapter,
    "azure": AzureAdapter,
}
