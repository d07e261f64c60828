"""Maps a Session over a directory of images with Ray Data, and writes the tensors as Parquet.

    python examples/ray_data.py MODEL INPUT_DIRECTORY OUTPUT_DIRECTORY

It needs ray[data]. It joins the cluster that RAY_ADDRESS names, or else starts a local one. Every
node needs dvpp_engine, and access to both directories.
"""

import os
import sys
from typing import Any

import dvpp_engine
import ray  # type: ignore[import-not-found]

EXTENSIONS = ["jpg", "jpeg", "png", "webp", "gif", "avif", "bmp", "tif", "tiff"]


def main(model: str, input_directory: str, output_directory: str) -> None:
    # Ray gives each task one core. The session reaches the workers as a pickle, so they need no
    # model file.
    session = dvpp_engine.Session(model, threads=1)

    def preprocess_batch(batch: dict[str, Any]) -> dict[str, Any]:
        try:
            outputs = session.run_batch(batch["bytes"])
        except dvpp_engine.Error as error:
            if error.item_index is not None:
                error.add_note(f"The file is {batch['path'][error.item_index]}")
            raise
        return {"path": batch["path"], **dict(zip(session.output_names, outputs, strict=True))}

    files = ray.data.read_binary_files(
        input_directory, include_paths=True, file_extensions=EXTENSIONS
    )
    files.map_batches(preprocess_batch, batch_size=32).write_parquet(output_directory)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], *(path if "://" in path else os.path.abspath(path) for path in sys.argv[2:]))
