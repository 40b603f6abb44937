from pathlib import Path

import huggingface_hub

from apps.text import embedding


def link_model(chosen, folder):
    embedding.download()
    for name in (chosen["FILE"], "tokenizer.json"):
        source = Path(chosen["MODEL"], name)
        if not source.exists():
            source = huggingface_hub.try_to_load_from_cache(chosen["MODEL"], name)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(source)
