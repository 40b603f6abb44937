import pytest
from django.conf import settings

from apps.text import embedding
from apps.text.features import Features, extract


def test_features_come_back_as_they_were_stored():
    for features in extract(["Ada: Is it Friday?", "", "\x00", "word " * 500]):
        assert features.model == embedding.model_name()
        assert Features.from_bytes(features.to_bytes()) == features


def test_features_do_not_depend_on_the_batch():
    assert (
        extract(["Keeps bees", "A much longer text, about other things. " * 9])[0]
        == extract(["Keeps bees"])[0]
    )


def test_a_text_gets_another_vector_only_beyond_the_window():
    passages = [len(one.vectors) // one.dimensions for one in extract(["word " * 126, "word " * 127])]
    assert passages == [1, 2]


def test_without_an_embedder_there_are_terms_and_no_model(configure, tmp_path):
    (whole,) = extract(["Keeps bees"])
    configure(EMBEDDER=settings.EMBEDDER | {"MODEL": str(tmp_path)})
    (bare,) = extract(["Keeps bees"])
    assert (bare.model, bare.vectors, bare.terms) == ("", b"", whole.terms)
    assert Features.from_bytes(bare.to_bytes()) == bare


def test_another_version_or_a_torn_copy_is_refused():
    stored = extract(["Keeps bees"])[0].to_bytes()
    with pytest.raises(ValueError, match="version 2"):
        Features.from_bytes(b"\x02" + stored[1:])
    for length in (0, 100, len(stored) - 1):
        with pytest.raises(ValueError, match="cut short"):
            Features.from_bytes(stored[:length])
