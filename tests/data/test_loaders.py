"""Each loader on a few rows in its file's format, with the file's known quirks."""

import gzip

import numpy as np
import pytest

from lossbook.data import boston, calit2, kdd, parking, synthetic
from lossbook.data.split import Split, last_step, windows


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for module in (boston, calit2, kdd, parking):
        monkeypatch.setattr(module, "fetch", lambda name: tmp_path / name)
    return tmp_path


def test_boston(folder):
    (folder / boston.FILE).write_text(" " + "  ".join(map(str, range(14))) + "\n")
    x, y = boston.load()
    assert x.shape == (1, 13) and x.B[0] == 11 and y.MEDV[0] == 13


def test_parking_aligns_stamps_and_cleans_counts(folder):
    (folder / parking.FILE).write_text(
        "SystemCodeNumber,Capacity,Occupancy,LastUpdated\n"
        "A,100,-3,2016-10-04 07:59:42\nA,100,-3,2016-10-04 07:59:42\nA,100,5,2016-10-04 08:25:00\n"
        "Broad Street,50,60,2016-10-04 08:02:00\nBull Ring,90,10,2016-10-04 07:57:00\n"
        + "".join(f"{name},9,1,2016-12-10 08:00:00\n" for name in ["A", *parking.TARGETS])
    )
    x, y = parking.load(["A"])
    assert x.to_numpy().tolist() == [[100]] and y.to_numpy().tolist() == [[0, 80]]
    assert parking.load(["A"], vacancy=False)[1].to_numpy().tolist() == [[50, 10]]


def test_kdd_keeps_tcp_in_order(folder):
    rows = [("tcp", "smtp", 40_000, "neptune."), ("udp", "ntp", 1, "normal."), ("tcp", "http", 7, "normal.")]
    text = "".join(
        f"0,{kind},{service},SF,{size},{'0,' * 36}{label}\n" for kind, service, size, label in rows
    )
    (folder / kdd.FILE).write_bytes(gzip.compress(text.encode()))
    x, y = kdd.load()
    assert (
        x.to_numpy(float).shape == (2, 41)
        and list(x.src_bytes) == [40_000, 7]
        and list(y.attack) == [True, False]
    )
    assert list(kdd.load(max_bytes=30_000)[0].src_bytes) == [7]


def test_calit2_sums_hours_and_marks_events(folder):
    stamps = [f"0{hour}:{minute}:00" for hour in range(4) for minute in ("00", "30")]
    (folder / "CalIt2.data").write_text(
        "".join(f"7,07/24/05,{t},1\n9,07/24/05,{t},2\n" for t in stamps) + "\n"
    )
    (folder / "CalIt2.events").write_text("07/24/05,01:30:00,02:00:00,10; event\n")
    x, y = calit2.load(share=1)
    assert x.iloc[0].to_dict() == {"out-flow": 2, "in-flow": 4} and list(y.event) == [
        False,
        True,
        True,
        False,
    ]
    assert len(calit2.load(share=0.5)[0]) == 2


@pytest.mark.parametrize(("dimensions", "training", "test", "wrong"), [(1, 210, 90, 10), (2, 700, 300, 35)])
def test_only_training_targets_are_corrupted(dimensions, training, test, wrong):
    split = synthetic.synth(dimensions, 0, noise=0)
    assert split.x.shape == (training, dimensions) and 0 < split.x.min() < split.x.max() < 1
    assert np.sum(split.y != synthetic.law(split.x)) == wrong
    assert np.sum(split.y_test == synthetic.law(split.x_test)) == test


def test_the_laws_are_the_papers():
    assert synthetic.law(np.array([[0.5]])).item() == pytest.approx(0.315625)
    assert synthetic.law(np.array([[0.1, 0.5]])).item() == pytest.approx(0.340625)


def test_windows_end_at_their_target_and_splits_keep_pairs():
    series = np.arange(12.0)[:, None]
    x, y = windows(series, -series, 3)
    assert x[0].tolist() == [[0], [1], [2]]
    for shuffle in (None, 0):
        split = Split.of(x, y, shuffle=shuffle)
        assert len(split.y) == 7 and (last_step(split.x) == -split.y).all()
        assert (split.x.max() < last_step(split.x_test).min()) == (shuffle is None)
