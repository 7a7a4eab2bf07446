"""Reads conditions as a person would, from the manual's description and without Skerry."""

import json
import re

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[()]|[^\s()]+')
COMPARISONS = {"<": float.__lt__, "<=": float.__le__, ">": float.__gt__, ">=": float.__ge__}


def holds(condition, row):
    """`row` has each feature's text, which is empty where the value is missing."""
    pieces, test = [], []
    for token in [*TOKEN.findall(condition), ""]:
        if token in ("(", ")", "and", "or", ""):
            pieces += [str(_meets(test, row))] if test else []
            pieces.append(token)
            test = []
        else:
            test.append(token)
    return eval(" ".join(pieces))


def _name(words):
    return json.loads(words[0]) if words[0].startswith('"') else " ".join(words)


def _meets(words, row):
    if words == ["always"]:
        return True
    if "is" in words:
        at = words.index("is")
        value, rest = row[_name(words[:at])], words[at + 1 :]
        if rest in (["missing"], ["known"]):
            return bool(value) == (rest == ["known"])
        return value != _name(rest[1:]) if rest[0] == "not" else value == _name(rest)
    interval = sum(word in COMPARISONS for word in words) == 2
    value = float(row[_name(words[2 * interval : -2])] or "-inf")
    above = not interval or COMPARISONS[words[1]](float(words[0]), value)
    return above and COMPARISONS[words[-2]](value, float(words[-1]))
