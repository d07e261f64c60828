"""Processors for the configs of transformers and timm."""

import os

from .errors import FileError
from .processor import Processor
from .recipe import Config, Recipe


def from_pretrained(config: Config, **overrides: object) -> Processor:
    """Creates a Processor from a model directory, a config file, or that file's content.

    A keyword that the config's class accepts overrides the config, as in transformers. Any other
    keyword is an option of the Session.
    """
    if isinstance(config, str) and not os.path.exists(config):
        raise FileError(
            f"there is no directory or file {config}. For a model on the Hugging Face Hub, pass "
            "the directory that huggingface_hub.snapshot_download returns"
        )
    recipe, option_names = Recipe._load_with_overrides(config, overrides)
    return Processor(recipe, **{name: overrides[name] for name in option_names})
