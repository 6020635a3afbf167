"""`lossbook record` writes a build into book/recorded/, and `lossbook check` holds a later one against it."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lossbook.pipeline import Failure, chapters, console, refusing
from lossbook.pipeline.folder import Built, Folder, Out
from lossbook.settings import PACKAGE, RECORDED, Settings, in_book, write

_IN_A_RECORDED_PAGE = ("name", "experiment", "study", "seconds", "data")


def record(notebooks: chapters.Notebooks = None, out: Out = Path(Settings.out)) -> None:
    """For maintainers: make a default build the recorded run, in book/recorded/."""
    from lossbook.report import store

    if RECORDED.is_relative_to(PACKAGE):
        raise Failure("Only a checkout can be recorded into, and this lossbook is an installed copy.")
    folder, names, fresh = Folder(out), chapters.select(notebooks or []), dict[str, dict[str, Any]]()
    with folder.locked():  # all is read before anything is written, so that one bad page changes nothing
        pages = [_recordable(name, folder) for name in names]
        for page in pages:
            for run in (run for run in page.manifest["runs"] if not run["not_rerun"]):
                if fresh.setdefault(run["name"], run)["folder"] != run["folder"]:
                    raise Failure(
                        f"{page.name} and another page ran {run['name']} with other values or code."
                    )
        with refusing("A cached run is damaged ({}): build into a new --out.", (OSError, ValueError)):
            runs = {
                name: store.read_run(folder.path / "cache" / run["folder"]) for name, run in fresh.items()
            }
        for name, run in fresh.items():
            store.record(runs[name], name, run["chosen_only"])
        for page in pages:
            kept = [{key: run[key] for key in _IN_A_RECORDED_PAGE} for run in page.manifest["runs"]]
            write(RECORDED / "pages" / f"{page.name}.json", page.manifest | {"default": True, "runs": kept})
        _remove_unused({*in_book(), *names})
    console.print(f"Recorded the pages {', '.join(names)} and {len(runs)} fresh runs.")


def _recordable(name: str, folder: Folder) -> Built:
    page = folder.built(name)
    if page is None or not page.plain:
        raise Failure(f"{folder.path} has no default run of {name}: `lossbook build {name}` makes one.")
    if page.stale:
        raise Failure(f"{name} was built from other sources than these: run `lossbook build {name}`.")
    if shown := [run["name"] for run in page.outdated if run["not_rerun"]]:
        raise Failure(f"{name} shows the outdated run {shown[0]}: build it with --studies --strict.")
    return page


def _remove_unused(names: set[str]) -> None:
    used = {run["name"] for name in names for run in chapters.recorded_page(name).get("runs", [])}
    for page in RECORDED.glob("pages/*/*.json"):
        if f"{page.parent.name}/{page.stem}" not in names:
            page.unlink()
    for about in list(RECORDED.glob("*/run.json")):
        if about.parent.name not in used:
            shutil.rmtree(about.parent)


def check(out: Out = Path(Settings.out)) -> None:
    """Compare a default build with the recorded run."""
    folder, faults, numbers, verdicts, rerun = Folder(out), [], 0, 0, False
    for name in in_book():
        page, before = folder.built(name), chapters.recorded_page(name)
        if page is None or not before:
            reason = "no recorded run" if page else "not built, or changed since"
            console.print(f"Not compared: {name}: {reason}")
        elif not page.plain and not page.manifest["default"]:
            faults.append(f"{name}: this is a smoke run, or its parameters are not the recorded ones")
        elif page.stale:
            faults.append(f"{name}: its sources have changed since it was built")
        else:
            if page.recorded:
                console.print(f"Not compared: {name}: recorded, not rerun ({_experiments(page.recorded)})")
            if page.outdated:
                faults.append(f"{name}: the recorded run is outdated ({_experiments(page.outdated)})")
            rerun |= page.recorded != page.manifest["runs"]
            numbers += len(before["tracked"])
            verdicts += sum(claim["clear"] for claim in before["claims"])
            faults += [f"{name}: {fault}" for fault in _differences(before, page.manifest)]
    if not rerun:
        faults.append(f"{folder.path} holds no fresh default run of any experiment: `lossbook build`")
    if faults:
        raise Failure("\n  ".join(["the build does not confirm the recorded run.", *faults]))
    console.print(f"{numbers} numbers and {verdicts} clear verdicts agree with the recorded run.")


def _experiments(runs: Sequence[dict[str, Any]]) -> str:
    return ", ".join(dict.fromkeys(run["experiment"] for run in runs))


def _differences(before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    """Between the tracked numbers, the clear verdicts and the guarded statements of two manifests."""
    import numpy as np

    for key in sorted(before["tracked"].keys() | now["tracked"].keys()):
        old, new = before["tracked"].get(key), now["tracked"].get(key)
        if old is None or new is None:
            yield f"{key} is tracked in only one of this build and the recorded run"
        elif not np.isclose(new["value"], old["value"], rtol=1e-9, atol=old["tolerance"], equal_nan=True):
            yield f"{key} is {new['value']:.6g}, but was {old['value']:.6g} ± {old['tolerance']:.2g}"
    # A clear verdict may have a 95% interval that just touches its bound. Then rounding can tip it over.
    verdicts = {claim["key"]: (claim["verdict"], claim["verdict_at_99"]) for claim in now["claims"]}
    for claim in before["claims"]:
        if claim["clear"] and claim["verdict"] not in (words := verdicts.get(claim["key"], ["missing"])):
            yield f"the verdict on {claim['key']} is {words[0]!r}, but was clearly {claim['verdict']!r}"
    for statement in now["outdated"]:
        yield f"the text says that {statement}, and this run does not bear that out"
