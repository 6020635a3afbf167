"""Write a build into book/recorded/, and hold a later build against it."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lossbook.experiments.store import read_run
from lossbook.pipeline import Failure, chapters
from lossbook.pipeline.folder import Folder
from lossbook.settings import PACKAGE, RECORDED

_OF_ONE_BUILD = ("folder", "not_rerun", "needs")


def record(names: Sequence[str], folder: Folder) -> list[str]:
    """Copy these chapters' manifests and fresh runs, and return the runs' names. Bad pages change nothing."""
    if RECORDED.is_relative_to(PACKAGE):
        raise Failure("Only a checkout can be recorded into, and this lossbook is an installed copy.")
    manifests, runs = {}, dict[str, str]()
    for name in names:
        page = folder.built(name)
        if page is None or not page.plain:
            raise Failure(f"{folder.path} has no default run of {name}: `lossbook build {name}` makes one.")
        manifests[name] = page.manifest
        for run in page.manifest["runs"]:
            if not run["not_rerun"] and runs.setdefault(run["name"], run["folder"]) != run["folder"]:
                raise Failure(f"{name} and another page ran {run['name']} with different arguments or code.")
    for experiment, cached in runs.items():
        try:
            read_run(experiment, folder.path / "cache" / cached)
        except (OSError, ValueError) as error:
            raise Failure(f"The cached run of {experiment} is damaged: build into a new --out.") from error
    for experiment, cached in runs.items():
        shutil.rmtree(RECORDED / experiment, ignore_errors=True)
        shutil.copytree(folder.path / "cache" / cached, RECORDED / experiment)
    for name, manifest in manifests.items():
        kept = [{k: v for k, v in run.items() if k not in _OF_ONE_BUILD} for run in manifest["runs"]]
        path = RECORDED / "pages" / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(manifest | {"default": True, "runs": kept}, indent=1) + "\n")
    return list(runs)


@dataclass
class Comparison:
    """What `lossbook check` found. It passes if there are no `faults`."""

    numbers: int = 0
    verdicts: int = 0
    faults: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)


def compare(folder: Folder) -> Comparison:
    """Hold the tracked numbers, clear verdicts and guarded statements of a build against the recorded run."""
    found, rerun = Comparison(), False
    for name in chapters.in_book():
        page, before = folder.built(name), chapters.recorded_page(name)
        if page is None or before is None:
            found.not_compared.append(
                f"{name}: {'no recorded run' if page else 'not built, or damaged since'}"
            )
        elif not page.manifest["default"]:
            found.faults.append(f"{name}: this is a smoke run, or its parameters are not the recorded ones")
        elif page.stale:
            found.faults.append(f"{name}: its sources have changed since it was built")
        else:
            runs = page.manifest["runs"]
            if shown := [run["name"] for run in runs if run["not_rerun"]]:
                found.not_compared.append(f"{name}: recorded, not rerun ({', '.join(shown)})")
            rerun |= len(shown) < len(runs)
            found.numbers += len(before["tracked"])
            found.verdicts += sum(claim["clear"] for claim in before["claims"])
            found.faults += [f"{name}: {fault}" for fault in _differences(before, page.manifest)]
    if not rerun:
        found.faults.append(
            f"{folder.path} holds no fresh default run of any experiment: run `lossbook build`"
        )
    return found


def _differences(before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    for key in sorted(before["tracked"].keys() | now["tracked"].keys()):
        old, new = before["tracked"].get(key), now["tracked"].get(key)
        if old is None or new is None:
            yield f"{key} is tracked in only one of this build and the recorded run"
        elif not np.isclose(new["value"], old["value"], rtol=1e-9, atol=old["tolerance"], equal_nan=True):
            yield f"{key} is {new['value']:.6g}, but was {old['value']:.6g} ± {old['tolerance']:.2g}"
    verdicts = {claim["key"]: claim["verdict"] for claim in now["claims"]}
    for claim in before["claims"]:
        if claim["clear"] and (verdict := verdicts.get(claim["key"], "missing")) != claim["verdict"]:
            yield f"the verdict on {claim['key']} is {verdict!r}, but was clearly {claim['verdict']!r}"
    for statement in now["outdated"]:
        yield f"the text says that {statement}, and this run does not bear that out"
