import numpy as np
import pytest

from nablab.data import CATALOGUE, DataUnavailable, InputError, load, outline
from nablab.spec import DataSpec
from tests.data.samples import write, zipped

ARCHIVE = "sentiment+labelled+sentences.zip"
SITES = ("amazon_cells", "imdb", "yelp")
TEXTS = {
    "names": "emma\nal\nchristopher\nzoe\n",
    "shakespeare": "ROMEO:\nI dreamt a dream to-night.\n\nMERCUTIO:\nAnd so did I; 'tis true.\n",
    "sentiment": "A \"great café!  \t1\nI don't like it\x85at all.\t0\nGreat, just great\t1\n",
}
AS_SAVED = {
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "empty lines at the end": lambda text: text + "\n\n",
    "curly quotes": lambda text: text.replace("'", "’"),
}


@pytest.fixture
def given(own):
    """Call it to load a set from a file with this text."""

    def load_from(name, text=None, **settings):
        content = TEXTS[name] if text is None else text
        if isinstance(content, str):
            content = content.encode()
        if name == "sentiment":
            members = {f"reviews/{site}_labelled.txt": content for site in SITES}
            content = zipped(members | {"__MACOSX/reviews/._imdb_labelled.txt": b"\xff"})
        file = {"names": "names.txt", "shakespeare": "input.txt", "sentiment": ARCHIVE}[name]
        write(own / name, {file: content})
        dataset = load(DataSpec(id=name, **settings), 0)
        assert dataset.outline == outline(DataSpec(id=name, **settings))
        return dataset

    return load_from


def spelled(dataset, rows, between=""):
    return [between.join(dataset.tokens[token] for token in row if token >= 0) for row in rows]


@pytest.mark.parametrize(
    ("length", "inputs", "targets"),
    [
        (5, ["\nemma", "\nal", "\nchri", "\nzoe"], ["emma\n", "al\n", "chris", "zoe\n"]),
        (4, ["\nemm", "\nal", "\nchr", "\nzoe"], ["emma", "al\n", "chri", "zoe\n"]),
        (1, ["\n"] * 4, ["e", "a", "c", "z"]),
    ],
)
def test_a_name_is_marked_as_ending_only_where_it_ends(given, length, inputs, targets):
    dataset = given("names", length=length)
    assert spelled(dataset, dataset.train.inputs) == inputs
    assert spelled(dataset, dataset.train.targets) == targets


@pytest.mark.parametrize(
    "name", ["first-names", pytest.param("names", marks=pytest.mark.needs_data("names"))]
)
def test_the_default_length_keeps_every_name_whole(name):
    assert ((load(DataSpec(id=name), 0).train.targets == 0).sum(axis=1) == 1).all()


def test_a_play_is_cut_into_windows_and_its_end_is_held_out(given):
    dataset, text = given("shakespeare", length=6, validation=0.3), TEXTS["shakespeare"]
    assert dataset.outline.vocabulary == 65
    train, validation = dataset.train, dataset.validation
    assert "".join(spelled(dataset, train.inputs[train.rows])) == text[:48]
    assert "".join(spelled(dataset, train.targets[train.rows])) == text[1:49]
    assert "".join(spelled(dataset, validation.targets[validation.rows])) == text[49:67]


def test_sentences_are_split_into_words(given):
    dataset = given("sentiment", validation=0, length=5)
    expected = ["a great cafe !", "i don't like it at", "great just great"]
    assert spelled(dataset, dataset.train.inputs, " ") == expected * 3
    assert dataset.train.targets.tolist() == [1, 0, 1] * 3


def test_the_vocabulary_knows_nothing_of_validation_rows(own):
    files = {
        f"{site}_labelled.txt": "".join(f"the {site}{n}\t{n % 2}\n" for n in range(10))
        for site in SITES
    }
    write(own / "sentiment", {ARCHIVE: zipped(files)})
    dataset = load(DataSpec(id="sentiment"), 0)
    validation, train = dataset.validation, dataset.train
    assert spelled(dataset, validation.inputs[validation.rows], " ") == ["the <unknown>"] * 6
    assert (train.inputs[train.rows] != 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_repeated_sentence_stays_on_one_side(own, seed):
    files = {
        f"{site}_labelled.txt": "".join(f"{site} {n}\t{n % 2}\nGreat {n}\t1\n" for n in range(20))
        for site in SITES
    }
    write(own / "sentiment", {ARCHIVE: zipped(files)})
    dataset = load(DataSpec(id="sentiment"), seed)
    held_out = dataset.validation.rows
    repeated = [row % 40 for row in held_out if row % 2]
    assert len(held_out) == dataset.outline.validation_examples
    assert len(repeated) == 3 * len(set(repeated)) > 0


@pytest.mark.needs_data("sentiment")
def test_nearly_all_real_sentences_are_whole_and_the_unknown_token_is_trained():
    dataset = load(DataSpec(id="sentiment"), 0)
    assert np.bincount(dataset.train.targets).tolist() == [1500, 1500]
    assert (dataset.train.inputs[:, -1] == -1).mean() > 0.99
    assert (dataset.train.inputs[dataset.train.rows] == 0).sum() > 100


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("saved", AS_SAVED.values(), ids=AS_SAVED)
def test_text_gives_the_same_data_however_it_was_saved(given, name, saved):
    clean, other = given(name, length=7), given(name, saved(TEXTS[name]), length=7)
    assert clean.tokens == other.tokens
    assert np.array_equal(clean.train.inputs, other.train.inputs)
    assert np.array_equal(clean.train.targets, other.train.targets)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("names", "", "fewer than two names"),
        ("names", "ann\n\nr2d2\n", "line 3, '2'"),
        ("names", "ann\nbob\n".encode("utf-16"), "not saved as UTF-8"),
        ("shakespeare", "<html>", "line 1, '<'"),
        ("shakespeare", "", "too little text"),
        ("sentiment", "good\t1\nbad,0\n", "amazon_cells_labelled.txt, line 2"),
        ("sentiment", "good\t5\n", "0 or 1"),
    ],
)
def test_a_damaged_text_is_named_with_its_line(given, own, name, text, cause):
    with pytest.raises(DataUnavailable, match=cause) as caught:
        given(name, text)
    assert str(own / name) in str(caught.value)
    assert CATALOGUE[name].train_examples > 0


@pytest.mark.parametrize(
    ("name", "typed", "read"),
    [
        ("names", [" Zoë ", "", "A" * 30], ["\nzoe", "\n", "\n" + "a" * 30]),
        ("shakespeare", ["’Tis “so”—\r\nRoméo…", "\n"], ["'Tis 'so'-\nRomeo...", "\n"]),
        ("sentiment", ["DON’T, Café!", "great xyzzy 😀"], ["don'tcafe!", "great<unknown>"]),
        ("sentiment", ["great " * 100], ["great" * 100]),
    ],
)
def test_what_people_type_is_understood_and_never_cut(given, name, typed, read):
    dataset = given(name, validation=0, length=8)
    encoded = dataset.encode(typed)
    assert spelled(dataset, encoded) == read
    assert encoded.dtype == np.int32
    assert encoded[:, -1].max() >= 0


@pytest.mark.parametrize(
    ("name", "typed", "cause"),
    [
        ("names", ["anne-marie"], "'-' is not among the characters abc"),
        ("names", ["ann\nbob"], "line break"),
        ("names", ["\ud800"], "ud800"),
        ("names", "emma", "a list"),
        ("shakespeare", [""], "empty"),
        ("shakespeare", ["Act 1"], "'1' is not among"),
        ("sentiment", ["fine", "..."], r"inputs\[1\], the sentence has no words"),
        ("sentiment", [None], "expected a string, but got null"),
        ("sentiment", ["a" * 100_001], "limit of 100,000"),
        ("sentiment", ["a " * 2000] + ["a"] * 5000, "Send fewer"),
    ],
)
def test_what_cannot_be_understood_is_named(given, name, typed, cause):
    with pytest.raises(InputError, match=cause):
        given(name, length=8).encode(typed)


@pytest.mark.needs_data("names")
def test_no_validation_name_is_trained_on():
    dataset = load(DataSpec(id="names"), 0)
    train, validation = (
        {row.tobytes() for row in side.inputs[side.rows]}
        for side in (dataset.train, dataset.validation)
    )
    assert train.isdisjoint(validation)
    assert len(dataset.validation.rows) == dataset.outline.validation_examples
