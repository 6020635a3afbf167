"""Each loader on a few rows in its file's format, with the file's known quirks."""

import gzip

import numpy as np
import pytest

import lossbook as lb
from lossbook.data import real
from lossbook.data.synthetic import law


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(real, "fetch", lambda name: tmp_path / name)
    return tmp_path


def test_boston(folder):
    (folder / "housing.data").write_text((" " + "  ".join(map(str, range(14))) + "\n") * 10)
    data = lb.datasets.boston()
    assert data.X.shape == (7, 13) and data.X[0, data.features.index("B")] == 11 and data.y[0] == 13


def test_parking_aligns_stamps_and_cleans_counts(folder):
    day = (
        "A,100,-3,2016-10-0{0} 07:59:42\nA,100,-3,2016-10-0{0} 07:59:42\nA,100,5,2016-10-0{0} 08:25:00\n"
        "Broad Street,50,60,2016-10-0{0} 08:02:00\nBull Ring,90,1{0},2016-10-0{0} 07:57:00\n"
    )
    late = "".join(f"{name},9,1,2016-12-10 08:00:00\n" for name in ["A", "Broad Street", "Bull Ring"])
    header = "SystemCodeNumber,Capacity,Occupancy,LastUpdated\n"
    (folder / "dataset.csv").write_text(header + "".join(map(day.format, (4, 5, 6))) + late)
    data = lb.datasets.parking(inputs=["A"], window=1, ahead=1)
    assert (data.X.tolist(), data.y.tolist(), data.y_test.tolist()) == ([[[100]]], [[0, 75]], [[0, 74]])
    assert lb.datasets.parking(inputs=["A"], window=1, ahead=0, vacancy=False).y.tolist() == [
        [50, 14],
        [50, 15],
    ]


def test_kdd_keeps_tcp_in_order(folder):
    rows = [
        ("tcp", "smtp", 40_000, "neptune."),
        ("udp", "ntp", 1, "normal."),
        *[("tcp", "http", 7, "normal.")] * 2,
    ]
    text = "".join(
        f"0,{kind},{service},SF,{size},{'0,' * 36}{label}\n" for kind, service, size, label in rows
    )
    (folder / "kddcup.data_10_percent.gz").write_bytes(gzip.compress(text.encode()))
    data = lb.datasets.kdd()
    assert data.X.shape == (2, 41) and list(data.X[:, 4]) == [40_000, 7] and list(data.y[:, 0]) == [1, 0]
    assert lb.datasets.kdd(inputs=[4], max_bytes=30_000).X.tolist() == [[7]]


def test_calit2_sums_hours_and_marks_events(folder):
    stamps = [f"0{hour}:{minute}:00" for hour in range(4) for minute in ("00", "30")]
    (folder / "CalIt2.data").write_text(
        "".join(f"7,07/24/05,{t},1\n9,07/24/05,{t},2\n" for t in stamps) + "\n"
    )
    (folder / "CalIt2.events").write_text("07/24/05,01:30:00,02:00:00,10; event\n")
    data = lb.datasets.calit2(window=1, hours=1)
    assert data.X[0].tolist() == [[2, 4]] and [*data.y[:, 0], *data.y_test[:, 0]] == [0, 1, 1, 0]
    assert len(lb.datasets.calit2(window=1, hours=0.5).y) == 1


@pytest.mark.parametrize("corrupt_test", [False, True])
@pytest.mark.parametrize(("dimensions", "training", "test"), [(1, 210, 90), (2, 700, 300)])
def test_the_stated_share_of_targets_is_shifted(dimensions, training, test, corrupt_test):
    data = lb.datasets.synthetic(
        dimensions=dimensions, noise=0, corrupted=0.1, shift=0.2, corrupt_test=corrupt_test
    )
    assert data.X.shape == (training, dimensions) and 0 < data.X.min() < data.X.max() < 1
    assert np.sum(data.y != law(data.X)) == training // 10 and 0.1 < np.abs(data.y - law(data.X)).max() < 0.2
    assert np.sum(data.y_test != law(data.X_test)) == test // 10 * corrupt_test


def test_the_laws_are_the_papers():
    assert law(np.array([[0.5]])).item() == pytest.approx(0.315625)
    assert law(np.array([[0.1, 0.5]])).item() == pytest.approx(0.340625)
