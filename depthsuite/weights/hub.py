"""Model files from a local folder or the Hugging Face hub."""

from pathlib import Path

from depthsuite.errors import InputError


def model_file(source: str, filename: str, remedy: str) -> Path:
    """Find ``filename`` of ``source``: a file, a folder or a hub id. A cached copy is used as is.

    Args:
        remedy: What the error tells the user to do instead.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import HTTPError  # that of whichever HTTP library this version of the client uses

    local = Path(source).expanduser()
    if local.is_file():
        return local
    if local.is_dir():
        if not (local / filename).is_file():
            raise InputError(f"The folder {local} has no {filename}. {remedy}")
        return local / filename
    try:
        cached = try_to_load_from_cache(source, filename)
        return Path(cached if isinstance(cached, str) else hf_hub_download(source, filename))
    # OSError: no such repository or file, no access, offline, or a full disk. ValueError: a malformed id.
    # HTTPError: a failing proxy or a broken transfer. RuntimeError: a failed transfer from Xet storage.
    except (OSError, ValueError, HTTPError, RuntimeError) as error:
        raise InputError(
            f"'{source}' is not a local path, and its {filename} could not be downloaded from the "
            f"Hugging Face hub ({type(error).__name__}). Check the name and the connection. {remedy}"
        ) from error
