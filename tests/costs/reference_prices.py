"""Prices each JSON line of the named file with the genai-prices package: dollars, or null."""

import json
import sys
from datetime import datetime

from genai_prices import Usage, calc_price, extract_usage
from genai_prices.data import providers


def price(case):
    terms = {"genai_request_timestamp": datetime.fromisoformat(case["at"]), "price_context": case["context"]}
    if case.get("flavor") == "responses" and case["seller"] == "openrouter":
        # The package reads this format only for OpenAI.
        openai = next(provider for provider in providers if provider.id == "openai")
        model, usage = openai.extract_usage(case["response"], api_flavor="responses")
        return calc_price(usage, model, provider_id="openrouter", **terms)
    if "response" in case:
        found = extract_usage(case["response"], provider_id=case["seller"], api_flavor=case["flavor"])
        return found.calc_price(**terms)
    return calc_price(Usage(**case["usage"]), case["model"], provider_id=case["seller"], **terms)


with open(sys.argv[1], encoding="utf-8") as lines:
    for line in lines:
        try:
            print(float(price(json.loads(line)).total_price))
        except LookupError:
            print("null")
