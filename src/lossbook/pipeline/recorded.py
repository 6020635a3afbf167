"""Write a build into book/recorded/, and hold a later build against it."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lossbook.pipeline import Failure, chapters
from lossbook.pipeline.folder import Folder
from lossbook.pipeline.ledger import write
from lossbook.report import store
from lossbook.settings import PACKAGE, RECORDED, in_book

_IN_A_RECORDED_PAGE = ("name", "experiment", "study", "seconds", "data")


def record(names: Sequence[str], folder: Folder) -> int:
    """Copy these chapters' manifests and fresh runs, and count the runs. One bad page changes nothing."""
    if RECORDED.is_relative_to(PACKAGE):
        raise Failure("Only a checkout can be recorded into, and this lossbook is an installed copy.")
    manifests, fresh = {}, dict[str, dict[str, Any]]()
    for name in names:
        page = folder.built(name)
        if page is None or not page.plain:
            raise Failure(f"{folder.path} has no default run of {name}: `lossbook build {name}` makes one.")
        if page.stale:
            raise Failure(f"{name} was built from other sources than these: run `lossbook build {name}`.")
        if shown := [run["name"] for run in page.outdated if run["not_rerun"]]:
            raise Failure(f"{name} shows the outdated run {shown[0]}: build it with --studies --strict.")
        manifests[name] = page.manifest
        for run in page.manifest["runs"]:
            if not run["not_rerun"] and fresh.setdefault(run["name"], run)["folder"] != run["folder"]:
                raise Failure(f"{name} and another page ran {run['name']} with different arguments or code.")
    try:
        runs = {name: store.read_run(folder.path / "cache" / run["folder"]) for name, run in fresh.items()}
    except (OSError, ValueError) as error:
        raise Failure(f"A cached run is damaged ({error}): build into a new --out.") from error
    for name, run in fresh.items():
        store.record(runs[name], name, run["chosen_only"])
    for name, manifest in manifests.items():
        kept = [{key: run[key] for key in _IN_A_RECORDED_PAGE} for run in manifest["runs"]]
        text = json.dumps(manifest | {"default": True, "runs": kept}, indent=1)
        write(RECORDED / "pages" / f"{name}.json", text + "\n")
    _remove_unused({*in_book(), *names})
    return len(runs)


def _remove_unused(names: set[str]) -> None:
    used = {run["name"] for name in names for run in chapters.recorded_page(name).get("runs", [])}
    for page in RECORDED.glob("pages/*/*.json"):
        if f"{page.parent.name}/{page.stem}" not in names:
            page.unlink()
    for about in list(RECORDED.glob("*/run.json")):
        if about.parent.name not in used:
            shutil.rmtree(about.parent)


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
    for name in in_book():
        page, before = folder.built(name), chapters.recorded_page(name)
        if page is None or not before:
            found.not_compared.append(
                f"{name}: {'no recorded run' if page else 'not built, or changed since'}"
            )
        elif not page.plain and not page.manifest["default"]:
            found.faults.append(f"{name}: this is a smoke run, or its parameters are not the recorded ones")
        elif page.stale:
            found.faults.append(f"{name}: its sources have changed since it was built")
        else:
            runs = page.manifest["runs"]
            if shown := [run for run in runs if run["not_rerun"]]:
                found.not_compared.append(f"{name}: recorded, not rerun ({_experiments(shown)})")
            if page.outdated:
                found.faults.append(f"{name}: the recorded run is outdated ({_experiments(page.outdated)})")
            rerun |= len(shown) < len(runs)
            found.numbers += len(before["tracked"])
            found.verdicts += sum(claim["clear"] for claim in before["claims"])
            found.faults += [f"{name}: {fault}" for fault in _differences(before, page.manifest)]
    if not rerun:
        found.faults.append(f"{folder.path} holds no fresh default run of any experiment: `lossbook build`")
    return found


def _experiments(runs: Sequence[dict[str, Any]]) -> str:
    return ", ".join(dict.fromkeys(run["experiment"] for run in runs))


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
