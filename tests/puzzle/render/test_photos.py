import numpy as np
import pytest
from PIL import ExifTags, Image

from slide_env.render import photos
from slide_env.render.pixels import Pictures

GREY = np.full((6, 9), 128, np.uint8)


def read(image, height=8, width=8):
    [source] = photos.find(image)
    return np.asarray(photos.load(source, height, width)).astype(int)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.jpg"),
        ("CMYK", "a.JPEG"),
        ("LA", "a.png"),
        ("P", "a.gif"),
        ("RGBA", "ein schönes Bild.webp"),
        ("F", "a.tiff"),
        ("RGB", "a.bmp"),
    ],
)
def test_files_of_every_common_kind(tmp_path, mode, name):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    for image in (tmp_path / name, str(tmp_path / name), tmp_path):
        assert read(image) == pytest.approx(np.full((8, 8, 3), 128), abs=2)


@pytest.mark.parametrize("fit", ["crop", "spgym"])
@pytest.mark.parametrize(
    ("name", "deep"),
    [("a.png", GREY * np.uint16(257)), ("a.tif", GREY * np.int32(257)), ("a.tif", GREY / 255)],
)
def test_deep_grey_is_scaled_and_not_clipped(tmp_path, name, deep, fit):
    Image.fromarray(deep).save(tmp_path / name)
    frame = Pictures((2, 2), tmp_path, 8, fit=fit).one(np.array([1, 2, 3, 0], np.uint8), 0)
    assert (frame[:4] == 128).all()


@pytest.mark.parametrize(
    "array",
    [
        GREY,
        GREY[..., None],
        np.dstack([GREY] * 3)[::-1, ::2],
        np.dstack([GREY] * 3 + [GREY * 0 + 255]),
        GREY.astype(np.int64),
        GREY * np.uint16(257),
        GREY / 255,
        GREY.astype(np.float32),
    ],
)
def test_arrays_of_every_common_kind(array):
    assert np.array_equal(read(array), np.full((8, 8, 3), 128))


def test_transparency_is_white_so_that_it_is_not_the_blank(tmp_path):
    Image.new("P", (4, 4)).save(tmp_path / "clear.png", transparency=0)
    assert (read(tmp_path / "clear.png") == 255).all()
    assert (read(Image.new("RGBA", (4, 4))) == 255).all()


def test_a_wide_picture_is_cropped_to_its_middle():
    stripes = np.repeat(np.array([[0, 200, 0]], np.uint8), 80, axis=1).repeat(40, axis=0)
    assert (read(stripes) == 200).all()


def test_exif_turns_a_photo_upright_once(tmp_path):
    upright = np.zeros((32, 32), np.uint8)
    upright[:16, :16] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "phone.jpg", exif=exif)
    pictures = Pictures((2, 2), tmp_path / "phone.jpg", 32)
    (tmp_path / "phone.jpg").unlink()  # rendering must not need the file again
    assert pictures.one(np.array([1, 2, 3, 0], np.uint8), 0)[..., 0] == pytest.approx(
        upright, abs=4
    )
    assert (pictures.pieces(0, 64, 64).mean(axis=(1, 2, 3)) > 200).tolist() == [0, 1, 0, 0]


def test_a_folder_is_searched_in_order_without_its_clutter(tmp_path):
    wanted = ["B.PNG", "a.png", "cats/c.png"]
    for name in [*wanted, "._a.png", "notes.txt", ".ipynb_checkpoints/a-checkpoint.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(GREY).save(tmp_path / name, "PNG")
    assert photos.find(tmp_path) == [tmp_path / name for name in wanted]


def test_linked_folders_are_searched_once_each(tmp_path):
    subset = tmp_path / "subset"
    for name in ("all/cats", "all/dogs", "subset"):
        (tmp_path / name).mkdir(parents=True)
        Image.fromarray(GREY).save(tmp_path / name / "a.png")
    for link, target in {"cats": "all/cats", "pets": "all/cats", "cats/back": "subset"}.items():
        (subset / link).symlink_to(tmp_path / target)
    assert photos.find(subset) == [subset / "a.png", subset / "cats/a.png"]
    (subset / "owls").symlink_to(tmp_path / "all/owls")
    with pytest.raises(ValueError, match="owls leads nowhere"):
        photos.find(subset)


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "gif", "bmp", "tif", "pgm"])
def test_a_file_that_is_cut_short_is_found_wherever_it_lies(tmp_path, kind):
    for number in range(33):
        Image.fromarray(GREY).save(tmp_path / f"{number:02}.png")
    last = tmp_path / f"last.{kind}"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)).save(last)
    whole = last.read_bytes()
    assert Pictures((2, 2), tmp_path, 8).count == 34
    last.write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(ValueError, match=f"last.{kind} is not a picture that can be read"):
        Pictures((2, 2), tmp_path, 8)
    last.write_bytes(whole)
    assert Pictures((2, 2), tmp_path, 8).count == 34


def test_every_bad_file_is_counted(tmp_path):
    for number in range(12):
        (tmp_path / f"{number:02}.png").touch()
    with pytest.raises(ValueError, match=r"(?s)00.png is not.*09.png is not.*12 files in all"):
        Pictures((2, 2), tmp_path, 8)


def test_a_file_is_checked_once(tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    photos.check(photos.find(tmp_path))
    monkeypatch.delattr(Image, "open")
    photos.check(photos.find(tmp_path))


def test_a_list_of_pictures_works_as_a_folder_does(tmp_path):
    arrays = np.random.default_rng(0).integers(0, 256, (5, 12, 12, 3), np.uint8)
    for number, array in enumerate(arrays):
        Image.fromarray(array).save(tmp_path / f"{number}.png")
    mixed = [tmp_path / "0.png", str(tmp_path / "1.png"), Image.fromarray(arrays[2]), arrays[3]]
    tiles, each = np.tile(np.arange(9, dtype=np.uint8), (5, 1)), np.arange(5)
    wanted = Pictures((3, 3), tmp_path, 12).many(tiles, each)
    for image in ([*mixed, arrays[4].tolist()], tuple(arrays), arrays.tolist(), [tmp_path]):
        pictures = Pictures((3, 3), image, 12)
        assert pictures.count == 5
        assert np.array_equal(pictures.many(tiles, each), wanted)


@pytest.mark.parametrize("shape", [(6, 9), (6, 3), (6, 9, 1), (6, 9, 3), (3, 3, 4)])
def test_nested_lists_of_numbers_are_one_picture(shape):
    array = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert np.array_equal(read(array.tolist()), read(array))


def test_grey_pictures_in_a_list_are_not_taken_for_rows():
    assert len(photos.find([GREY, GREY, GREY])) == len(photos.find([GREY.tolist()] * 3)) == 3
    assert np.array_equal(read(list(GREY)), read(GREY))


def test_an_array_in_a_list_may_be_changed_afterwards():
    array = GREY.copy()
    pictures = Pictures((2, 2), [array, array], 8)
    array[:] = 0
    assert (pictures.pieces(1, 4, 4)[1:] == 128).all()


def test_bad_files_are_named_at_once(tmp_path):
    def refusal(image):
        with pytest.raises(ValueError, match="image") as raised:
            Pictures((3, 3), image, 84)
        return str(raised.value)

    assert "no file or folder" in refusal(tmp_path / "nowhere.png")
    assert "holds no .png" in refusal(tmp_path)
    for number in range(40):
        Image.effect_noise((40, 40), 50).save(tmp_path / f"{number:02}.png")
    (tmp_path / "last.jpg").write_text("not a picture")
    assert "last.jpg is not a picture" in refusal(tmp_path)
    (tmp_path / "cut.png").write_bytes((tmp_path / "00.png").read_bytes()[:500])
    assert "cut.png is not a picture that can be read" in refusal(tmp_path / "cut.png")
    (tmp_path / "vast.pgm").write_bytes(b"P5 60000 60000 255 ")
    assert "exceeds limit" in refusal(tmp_path / "vast.pgm")


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (7, "a picture file"),
        ("", "a picture file"),
        (np.zeros((3, 84, 84)), "shape of an image array"),
        (np.zeros((0, 4)), "shape of an image array"),
        (np.full((4, 4), np.nan), "values of an image array"),
        (np.full((4, 4), -1), "values of an image array"),
        (np.full((4, 4), "a"), "dtype of an image array"),
        (Image.new("RGB", (0, 0)), "empty"),
        ([], "holds no picture"),
        ([GREY, 7], r"image\[1\] must be a picture file"),
        ([GREY, "nowhere.png"], r"image\[1\]: there is no file"),
        (list(np.zeros((8, 8, 3))), "could be grey pictures or one picture's rows"),
        ([[1, 2], [3]], "differ in length"),
        ([[[0] * 3] * 100_000] * 100_000, "image values=30,000,000,000 needs"),
    ],
)
def test_bad_values_are_refused(image, cause):
    with pytest.raises(ValueError, match=cause):
        Pictures((3, 3), image, 84)
