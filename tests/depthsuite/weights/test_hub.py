"""Failures of the hub's client. No test here uses the network."""

import pytest
from huggingface_hub.errors import HFValidationError, HTTPError, LocalEntryNotFoundError

from depthsuite import InputError
from depthsuite.weights.hub import model_file


def fail_with(monkeypatch, error):
    def download(source, filename):
        raise error

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda source, filename: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)


@pytest.mark.parametrize("failure", [LocalEntryNotFoundError, HFValidationError, HTTPError, RuntimeError])
def test_a_failed_download_gives_the_remedy(monkeypatch, failure):
    fail_with(monkeypatch, failure("failed"))
    with pytest.raises(InputError, match=f"{failure.__name__}.*Use another"):
        model_file("owner/model", "model.safetensors", "Use another.")


def test_a_bug_is_not_reported_as_a_failed_download(monkeypatch):
    fail_with(monkeypatch, TypeError("a bug"))
    with pytest.raises(TypeError, match="a bug"):
        model_file("owner/model", "model.safetensors", "Use another.")
