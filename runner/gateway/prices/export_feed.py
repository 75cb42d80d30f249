"""Prints the data of the installed genai-prices package in the format of its feed.

To turn that into catalogue.tsv:

    python runner/gateway/prices/export_feed.py > genai-prices-0.4.2.json
    vaultrun models --state scratch --refresh-prices genai-prices-0.4.2.json
    cp scratch/prices.tsv runner/gateway/prices/catalogue.tsv
"""

import dataclasses
import datetime
import decimal
import json

from genai_prices.data import providers
from genai_prices.types import ModelPrice


def plain(value):
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, ModelPrice) or dataclasses.is_dataclass(value):
        # The package spells `or` and `and` with a trailing underscore.
        return {key.rstrip("_"): item for key, item in vars(value).items() if item is not None}
    raise TypeError(type(value))


print(json.dumps({"providers": providers}, default=plain))
