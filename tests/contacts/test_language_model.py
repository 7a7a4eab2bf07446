import json
import shutil

import numpy as np
import pytest
from scipy.special import logit
from support.esm import by_transformers, smallest_esm, transformers_model
from support.proteins import random_sequence

from skerry.common.errors import InputError
from skerry.contacts import language_model
from skerry.contacts.files.esm_weights import map_weights
from skerry.contacts.language_model import LanguageModel, fetch


def assert_same_as_transformers(name, sequence):
    maps, contacts = by_transformers(name, sequence)
    both = (maps + maps.swapaxes(2, 3)).reshape(-1, *contacts.shape).astype(float)
    sums = both.sum(axis=1)
    i, j = np.triu_indices(len(sequence), 1)
    corrected = both[:, i, j] - sums[:, i] * sums[:, j] / sums.sum(axis=1, keepdims=True)
    ours = LanguageModel(name).attention(sequence).astype(float)
    np.testing.assert_allclose(ours[:, :-4], 100 * corrected.T, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(ours[:, -1], logit(contacts[i, j]), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("length", [2, 41, 300])
def test_every_map_equals_that_of_transformers(length):
    assert_same_as_transformers(smallest_esm(), random_sequence(length - 1, length) + "X")


@pytest.mark.parametrize(
    ("kind", "precision", "shard"),
    [("EsmForMaskedLM", "float", "10MB"), ("EsmModel", "half", "1GB")],
)
def test_a_folder_saved_by_transformers_is_read(tmp_path, kind, precision, shard):
    model = getattr(transformers_model(smallest_esm(), kind), precision)()
    model.save_pretrained(tmp_path, max_shard_size=shard)
    shutil.copy(fetch(smallest_esm()) / "vocab.txt", tmp_path)
    assert_same_as_transformers(str(tmp_path), random_sequence(30))


def test_aligned_weights_are_views_of_the_file(tmp_path):
    from safetensors.numpy import load_file, save_file

    weights = load_file(fetch(smallest_esm()) / "model.safetensors")
    save_file(weights, path := tmp_path / "model.safetensors")
    mapped = dict(map_weights(tmp_path))
    assert len(mapped) > 100
    assert all(np.array_equal(values, weights[name]) for name, values in mapped.items())
    with path.open("r+b") as file:
        file.seek(8 + int.from_bytes(file.read(8), "little"))
        file.write(bytes(path.stat().st_size - file.tell()))
    assert not any(values.any() for values in mapped.values())


def without_the_contact_head(folder):
    from safetensors.numpy import load_file, save_file

    weights = load_file(folder / "model.safetensors")
    save_file(
        {k: x for k, x in weights.items() if "contact" not in k}, folder / "model.safetensors"
    )


def as_esm_1b(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"position_embedding_type": "absolute"})
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (without_the_contact_head, "lacks 'contact_head"),
        (as_esm_1b, "position_embedding_type is absolute"),
        (lambda folder: (folder / "model.safetensors").unlink(), "lacks 'model.safetensors'"),
        (lambda folder: (folder / "model.safetensors").write_text("a git-lfs pointer"), "header"),
        (lambda folder: (folder / "vocab.txt").unlink(), "vocab.txt"),
        (lambda folder: (folder / "config.json").write_text("{"), "line 1"),
    ],
)
def test_a_spoilt_model_folder_names_its_fault(tmp_path, spoil, message):
    spoil(folder := shutil.copytree(fetch(smallest_esm()), tmp_path / "model"))
    with pytest.raises(InputError, match=f"cannot load the ESM-2 model .*{message}"):
        LanguageModel(str(folder)).attention("MKVLA")


def test_the_esm_cache_gives_the_same_maps_and_heals(tmp_path, monkeypatch):
    model, sequence = LanguageModel(smallest_esm(), tmp_path), random_sequence(12)
    first = model.attention(sequence)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:300])
    assert (model.attention(sequence) == first).all()
    monkeypatch.setattr(language_model, "_attend", None)
    assert (model.attention(sequence) == first).all()


def test_esm_refuses_what_it_was_not_trained_on():
    with pytest.raises(InputError, match="1,022"):
        LanguageModel().attention("A" * 1023)
