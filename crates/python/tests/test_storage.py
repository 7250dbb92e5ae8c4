"""Archives, checkpoints and measures of quality."""

import numpy as np
import pytest
from fields import EMPTY_SHAPES, LAYOUTS, SHAPES, assert_same, plain, waves

import zfarray
from zfarray import archive, checkpoint, quality


@pytest.mark.parametrize(
    ("bound", "measure", "limit"),
    [
        ({"accuracy": 1e-3}, "max_error", 1e-3),
        ({"relative": 1e-3}, "max_error", 2.2e-3),
        ({"accuracy": 1e-2, "relative": 1e-4}, "max_error", 2.2e-4),
        ({"accuracy": 1e-2, "relative": 1e-4, "either": True}, "max_error", 1e-2),
        ({"pointwise": 1e-2}, "max_pointwise_error", 1e-2),
        ({"rmse": 1e-3}, "rmse", 1e-3),
        ({"psnr": 60}, "rmse", 2.2e-3),
    ],
)
def test_each_bound_is_kept_and_used(bound, measure, limit):
    x = waves((40, 50, 30), "f4")
    x[3], x[7, 7] = 77, np.nan
    decoded = archive.decompress(archive.compress(x, missing=77, **bound))
    report = quality.compare(x, decoded, missing=77)
    assert limit / 4 < getattr(report, measure) <= limit and report.mismatches == 0


@pytest.mark.parametrize("shape", SHAPES + EMPTY_SHAPES)
def test_every_shape_comes_back(shape):
    x = waves(shape)
    packed = archive.compress(x, lossless=True)
    assert_same(archive.decompress(packed), x)
    assert archive.header(packed) == archive.Header(shape, x.dtype, "exact", 0, None)
    assert archive.compress(zfarray.array(x, lossless=True), lossless=True) == packed


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_archive_of_its_values(layout):
    for shape in (6, 1, 9, 19), (2, 3, 4, 5, 3, 4):
        x = LAYOUTS[layout](waves(shape))
        assert archive.compress(x, relative=1e-3) == archive.compress(plain(x), relative=1e-3)


def test_an_archive_of_several_batches(threads):
    x = waves((3, 1_500_001), "f4")
    packed = archive.compress(x, relative=1e-3)
    assert archive.compress(x.copy("F"), relative=1e-3) == packed
    assert archive.compress(zfarray.array(x, lossless=True), relative=1e-3) == packed
    assert np.abs(archive.decompress(packed) - x).max() <= archive.header(packed).tolerance


def test_bad_archives_and_bounds():
    x = waves((50,))
    packed = archive.compress(x, accuracy=0.1)
    for error, words, call in [
        (ValueError, "give one", lambda: archive.compress(x)),
        (ValueError, "give one", lambda: archive.compress(x, rmse=1, psnr=1)),
        (TypeError, "'rate'", lambda: archive.compress(x, rate=8)),
        (ValueError, "negative", lambda: archive.compress(x, accuracy=-1)),
        (TypeError, "int64", lambda: archive.compress([1, 2], accuracy=1)),
        (ValueError, "archive", lambda: archive.decompress(packed[:-1])),
        (ValueError, "archive", lambda: archive.decompress(packed + b"x")),
        (ValueError, "limit=", lambda: archive.decompress(packed, limit=399)),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_checkpoint_restores_each_kind_of_variable(tmp_path):
    path, x = tmp_path / "run.zfc", waves((1, 20, 30))
    a = zfarray.array(x, rate=12, missing=-1)
    a.set_mode(np.s_[0, :4], accuracy=1e-2)
    checkpoint.save(
        path,
        {"exact": x.copy("F"), "loose": x, "blocks": a, "archived": a},
        bounds={"loose": {"accuracy": 1e-3}, "archived": {"accuracy": 1e-3}},
        metadata={"time": 0.1, "step": np.int64(3), "done": False},
    )
    checkpoint.append(path, {"exact": 2 * x}, metadata={"step": 4})

    with checkpoint.Checkpoint(path) as file:
        file.verify()
        assert (list(file), file.steps) == (["archived", "blocks", "exact", "loose"], 2)
        assert file.metadata == {"time": "0.1", "step": "4", "done": "false"}
        assert file.variables["blocks"].is_blocks and file.variables["blocks"].shape == x.shape
        assert file["blocks"].dumps() == a.dumps()
        assert_same(file["exact"], 2 * x)
        assert 0 < np.abs(file["loose"] - x).max() <= 1e-3
        assert file["archived"].shape == x.shape and np.abs(file["archived"] - a).max() <= 1e-3
        assert file.get("absent") is None
    with pytest.raises(ValueError, match="closed"):
        file["exact"]
    assert_same(checkpoint.Checkpoint(path, steps=1)["exact"], x)
    with pytest.raises(ValueError, match="limit="):
        checkpoint.Checkpoint(path, limit=10)["blocks"]


def test_a_failed_checkpoint_leaves_the_old_one(tmp_path):
    path, x = tmp_path / "run.zfc", waves((10,))
    checkpoint.save(path, {"x": x})
    old = path.read_bytes()
    for write in checkpoint.save, checkpoint.append:
        for bounds in {"z": {"accuracy": -1}}, {"typo": {"accuracy": 1}}:
            with pytest.raises(ValueError):
                write(path, {"y": x, "z": x}, bounds=bounds)
            assert path.read_bytes() == old


def test_measures_are_numpys():
    x = waves((30, 40))
    decoded = x.astype(">f4", order="F")
    report, errors = quality.compare(x, decoded), decoded - x
    assert (report.count, report.max_error) == (x.size, np.abs(errors).max())
    assert (report.rmse, report.bias) == pytest.approx((np.sqrt(np.mean(errors**2)), errors.mean()))
    lower, median, upper = np.quantile(x, [0.25, 0.5, 0.75])
    expected = {"mean": x.mean(), "rms": np.sqrt(np.mean(x**2)), "variance": x.var()}
    expected |= {"std": x.std(), "median": median, "iqr": upper - lower}
    assert report.original == pytest.approx(expected)
    tolerance = quality.tolerance_for(x, "variance", 1e-3)
    assert (x.std() + tolerance) ** 2 - x.var() == pytest.approx(1e-3)
    with pytest.raises(ValueError, match="shape"):
        quality.compare(x, x.T)
