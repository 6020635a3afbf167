"""Write a build into book/recorded/, and hold a later build against it."""

import json
import shutil
from collections.abc import Sequence

from lossbook.pipeline import Failure, chapters
from lossbook.pipeline.folder import Folder
from lossbook.settings import RECORDED

_OF_ONE_BUILD = ("folder", "not_rerun", "needs")


def record(names: Sequence[str], folder: Folder) -> list[str]:
    """Copy these chapters' manifests and fresh runs, and return the runs' names. Bad pages change nothing."""
    manifests, runs = {}, {}
    for name in names:
        page = folder.built(name)
        if page is None or not page.plain:
            raise Failure(f"{folder.path} has no default run of {name}: `lossbook build {name}` makes one.")
        manifests[name] = page.manifest
        for run in page.manifest["runs"]:
            if not run["not_rerun"] and runs.setdefault(run["name"], run["folder"]) != run["folder"]:
                raise Failure(f"{name} and another page ran {run['name']} with different arguments or code.")
    for experiment, cached in runs.items():
        shutil.rmtree(RECORDED / experiment, ignore_errors=True)
        shutil.copytree(folder.path / "cache" / cached, RECORDED / experiment)
    for name, manifest in manifests.items():
        kept = [{k: v for k, v in run.items() if k not in _OF_ONE_BUILD} for run in manifest["runs"]]
        path = RECORDED / "pages" / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(manifest | {"default": True, "runs": kept}, indent=1) + "\n")
    return list(runs)
