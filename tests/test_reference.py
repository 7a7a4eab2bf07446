"""Each name that the manual offers says what it takes and what it returns."""

import inspect
import re

from make_site import offered_names


def undescribed(one):
    text = inspect.getdoc(one) or ""
    if hasattr(one, "model_fields"):  # A block of settings, whose fields carry their descriptions.
        fields = one.model_fields.items()
        return [name for name, field in fields if not field.description and name not in text]
    if getattr(one, "_is_protocol", False):
        return [] if text else ["a docstring"]
    entries = re.findall(r"(?m)^\**(\w[\w, *]*?)(?: :.*)?\n    ", text)
    described = {name for entry in entries for name in re.findall(r"\w+", entry)}
    signature = inspect.signature(one)
    missing = [name for name in signature.parameters if name not in described and name[0] != "_"]
    returns = not inspect.isclass(one) and signature.return_annotation not in (None, "None")
    return missing + ["Returns"] * (returns and "Returns\n---" not in text)


def test_arguments_and_results_are_described():
    gaps = {
        f"{module}.{name}": missing
        for module, named in offered_names().items()
        for name, one in named.items()
        if (missing := undescribed(one))
    }
    assert gaps == {}
