"""The smallest ESM-2, for tests that need the real thing, and transformers as its oracle."""

import numpy as np
import pytest

from skerry.common.errors import InputError
from skerry.contacts.language_model import fetch

SMALLEST = "facebook/esm2_t6_8M_UR50D"


def smallest_esm():
    """Return the model's name, or skip where the esm extra or the download is lacking."""
    try:
        fetch(SMALLEST)
    except InputError as error:
        pytest.skip(str(error))
    return SMALLEST


def transformers_model(name, kind="EsmForMaskedLM"):
    pytest.importorskip("torch")
    model = getattr(pytest.importorskip("transformers"), kind)
    return model.from_pretrained(fetch(name), attn_implementation="eager").float().eval()


def by_transformers(name, sequence):
    """Return the raw maps as (layers, heads, L, L), and the contact head's probabilities."""
    model = transformers_model(name).requires_grad_(False)
    from transformers import EsmTokenizer

    tokens = EsmTokenizer.from_pretrained(fetch(name))(sequence, return_tensors="pt")
    maps = np.concatenate([x.numpy() for x in model(**tokens, output_attentions=True).attentions])
    contacts = model.predict_contacts(tokens["input_ids"], tokens["attention_mask"])
    return maps[..., 1:-1, 1:-1], contacts[0].numpy()
