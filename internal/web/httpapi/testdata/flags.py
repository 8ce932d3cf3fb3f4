"""Evaluates a flag of each type through OpenFeature's provider, and prints the results.

Usage: flags.py URL TOKEN
"""

import json
import sys

from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

url, token = sys.argv[1:]
headers = {"Authorization": f"Bearer {token}"}
api.set_provider_and_wait(OFREPProvider(url, headers_factory=lambda: headers, timeout=60))
client = api.get_client()

for arm in ("a", "b"):
    user = EvaluationContext(f"python-{arm}", {"eligible": [arm]})
    for details in (
        client.get_string_details("colour", "fallback", user),
        client.get_boolean_details("banner", False, user),
        client.get_float_details("price", 0.0, user),
        client.get_integer_details("results", 0, user),
        client.get_object_details("prompt", {}, user),
    ):
        print(json.dumps([details.flag_key, details.variant, details.value, details.error_message]))
