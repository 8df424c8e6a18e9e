"""The data sets that nablab knows: generated, in the package, or downloaded from a publisher."""

from typing import Any

from nablab.data import points
from nablab.data.files import PACKAGED, PackagedFiles, RemoteFile, RemoteFiles
from nablab.data.images import CifarImages, Faces, IdxImages, Omniglot
from nablab.data.points import Curve, PatternPoints, SurfacePoints
from nablab.data.prompts import Addition, Reverse, Sort
from nablab.data.sequences import Adding, Lookahead, PackagedSeries, Recall
from nablab.data.source import About, Source, Stored
from nablab.data.tables import PackagedTable
from nablab.data.texts import Names, Sentiment, Shakespeare

GITHUB = "https://raw.githubusercontent.com/"
IDX_NAMES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)


def _idx_files(*checks: tuple[int, str]) -> tuple[RemoteFile, ...]:
    return tuple(RemoteFile(name, *check) for name, check in zip(IDX_NAMES, checks, strict=True))


MNIST_CREDIT: dict[str, Any] = {
    "credit": "Yann LeCun, Corinna Cortes and Christopher J. C. Burges",
    "licence": "CC BY-SA 3.0",
    "source": "http://yann.lecun.com/exdb/mnist/",
}

DOWNLOADED: list[Stored[Any, Any]] = [
    IdxImages(
        About("mnist", "MNIST", "The classic set of handwritten digits.", **MNIST_CREDIT),
        RemoteFiles(
            "mnist",
            (
                "https://ossci-datasets.s3.amazonaws.com/mnist/",
                "https://storage.googleapis.com/cvdf-datasets/mnist/",
            ),
            _idx_files(
                (9912422, "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"),
                (28881, "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"),
                (1648877, "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"),
                (4542, "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"),
            ),
        ),
        shape=(28, 28, 1),
        classes=range(10),
        published=(
            (5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949),
            (980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009),
        ),
        validation=5_000 / 60_000,
    ),
    IdxImages(
        About(
            "fashion-mnist",
            "Fashion-MNIST",
            "Clothes and shoes in MNIST's format, and a good deal harder.",
            credit="Han Xiao, Kashif Rasul and Roland Vollgraf, Zalando Research",
            licence="MIT",
            source="https://github.com/zalandoresearch/fashion-mnist",
        ),
        RemoteFiles(
            "fashion-mnist",
            (
                f"{GITHUB}zalandoresearch/fashion-mnist/"
                "b2617bb6d3ffa2e429640350f613e3291e10b141/data/fashion/",
                "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
            ),
            _idx_files(
                (26421880, "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84"),
                (29515, "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845"),
                (4422102, "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073"),
                (5148, "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"),
            ),
        ),
        shape=(28, 28, 1),
        classes=(
            *("T-shirt", "trousers", "pullover", "dress", "coat"),
            *("sandal", "shirt", "sneaker", "bag", "ankle boot"),
        ),
        published=(6_000, 1_000),
        validation=5_000 / 60_000,
    ),
    CifarImages(
        About(
            "cifar-10",
            "CIFAR-10",
            "Small colour photographs of animals and vehicles, for convolutional nets.",
            credit="Alex Krizhevsky, Learning Multiple Layers of Features from Tiny Images, 2009",
            source="https://www.cs.toronto.edu/~kriz/cifar.html",
        ),
        RemoteFiles(
            "cifar-10",
            ("https://cave.cs.toronto.edu/kriz/", "https://www.cs.toronto.edu/~kriz/"),
            (
                RemoteFile(
                    "cifar-10-binary.tar.gz",
                    170052171,
                    "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
                ),
            ),
        ),
        shape=(32, 32, 3),
        classes=(
            *("airplane", "automobile", "bird", "cat", "deer"),
            *("dog", "frog", "horse", "ship", "truck"),
        ),
        published=(5_000, 1_000),
        validation=0.1,
    ),
    Names(
        About(
            "names",
            "Names",
            "Invent names letter by letter, from 32,000 given to American babies.",
            credit="Andrej Karpathy, from US Social Security data",
            licence="MIT",
            source="https://github.com/karpathy/makemore",
        ),
        RemoteFiles(
            "names",
            (f"{GITHUB}karpathy/makemore/988aa59e4d8fefa526d06f3b453ad116258398d4/",),
            (
                RemoteFile(
                    "names.txt",
                    228145,
                    "0a30b5557f192f32ab962680889aac5f6fda0f4cecf40a6d0b5694f58ea8cc4d",
                ),
            ),
        ),
        published=32_033,
        length=16,
        validation=0.1,
        split="distinct",  # a name for both boys and girls is listed twice
    ),
    Shakespeare(
        About(
            "shakespeare",
            "Shakespeare",
            "Write a play, one character at a time.",
            credit="William Shakespeare, collected by Andrej Karpathy",
            licence="Public domain",
            source="https://github.com/karpathy/char-rnn",
        ),
        RemoteFiles(
            "shakespeare",
            (
                f"{GITHUB}karpathy/char-rnn/"
                "6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/",
            ),
            (
                RemoteFile(
                    "input.txt",
                    1115394,
                    "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
                ),
            ),
        ),
        published=1_115_394,
        length=32,
        validation=0.1,
        split="time",
    ),
    Sentiment(
        About(
            "sentiment",
            "Sentiment",
            "Tell praise from complaint in reviews of films, phones and restaurants.",
            credit="Kotzias, Denil, de Freitas and Smyth 2015, UCI Machine Learning Repository",
            licence="CC BY 4.0",
            source="https://archive.ics.uci.edu/dataset/331",
        ),
        RemoteFiles(
            "sentiment",
            ("https://archive.ics.uci.edu/static/public/331/",),
            (
                RemoteFile(
                    "sentiment+labelled+sentences.zip",
                    84188,
                    "afc26626d710899948693e1a61405dce197f57ffa719fa1130d346b4cc095343",
                ),
            ),
        ),
        published=3_000,
        length=40,
        validation=0.2,
        split="distinct",
    ),
    Faces(
        About(
            "faces",
            "Faces",
            "Forty people, ten photographs each: recognise a stranger from just one.",
            credit="AT&T Laboratories Cambridge (Olivetti Research); Samaria and Harter 1994",
            source="https://www.cl.cam.ac.uk/research/dtg/attarchive/facedatabase.html",
            one_shot=True,
        ),
        RemoteFiles(
            "faces",
            ("https://www.cl.cam.ac.uk/research/dtg/attarchive/pub/data/",),
            (
                RemoteFile(
                    "att_faces.zip",
                    3769022,
                    "509d763bd2276aa054d260d7f1000e8be212738134f2f83d8ff13bc2adf1c8ec",
                ),
            ),
        ),
        shape=(56, 46, 1),
        classes=range(1, 41),
        published=(10, 0),
        validation=0.25,
    ),
    Omniglot(
        About(
            "omniglot",
            "Omniglot",
            "Characters of 30 alphabets: recognise a new one from a single drawing.",
            credit="Brenden Lake, Ruslan Salakhutdinov and Joshua Tenenbaum 2015",
            licence="MIT",
            source="https://github.com/brendenlake/omniglot",
            one_shot=True,
        ),
        RemoteFiles(
            "omniglot",
            (f"{GITHUB}brendenlake/omniglot/057f034baf2ecb8530bc5710e5a23584d2a519cc/python/",),
            (
                RemoteFile(
                    "images_background.zip",
                    9464212,
                    "ad41ab679c8b5d90b271ef46be6987cc81211774a695c29dcc5367b2b26ee640",
                ),
                RemoteFile(
                    "all_runs.zip",
                    352787,
                    "437c1eeab0af8484112e1b4cc0f3d541ec727f7c47b9b202da738af9dfd6c325",
                    folder="one-shot-classification/",
                ),
            ),
        ),
        shape=(28, 28, 1),
        classes=range(964),
        published=(20, 0),
        validation=0.1,
    ),
]


GENERATED = [
    PatternPoints(
        About(
            "spiral", "Spiral", "Arms that wind round each other: a small net can't follow them."
        ),
        points.spiral,
        noise=0.025,
    ),
    PatternPoints(
        About("circle", "Circle", "A disc inside a ring. No line parts them, but x₁² and x₂² do."),
        points.circle,
        noise=0.04,
    ),
    PatternPoints(
        About("xor", "XOR", "Opposite corners belong together, which one neuron can't learn."),
        points.xor,
        noise=0.03,
    ),
    PatternPoints(
        About("blobs", "Blobs", "Separate clouds, which straight lines can tell apart."),
        points.blobs,
        noise=0.03,
    ),
    PatternPoints(
        About("moons", "Moons", "Interlocking half circles, for a gently bent boundary."),
        points.moons,
        noise=0.05,
    ),
    PatternPoints(
        About("ring", "Ring", "Eight tight blobs. A net that makes points has to find them all."),
        points.ring,
        noise=0.04,
        classes=8,
        examples=2_500,
    ),
    SurfacePoints(
        About("plane", "Plane", "Predict the height of a slope: linear regression is enough."),
        points.plane,
        noise=0.05,
    ),
    SurfacePoints(
        About("hills", "Hills", "Predict the height of hills and hollows, which no plane fits."),
        points.hills,
        noise=0.05,
    ),
    Curve(About("curve", "Curve", "Predict y from x alone, and see the whole of what is learned.")),
    Recall(
        About("recall", "Recall", "Name the first symbol, after many that don't matter."),
        examples=4_000,
        length=40,
    ),
    Adding(
        About("adding", "Adding", "Add the two marked numbers, however far apart they are."),
        examples=10_000,
        length=30,
    ),
    Lookahead(
        About(
            "lookahead",
            "Look ahead",
            "Tag each step with the next letter: only a bidirectional net can.",
        ),
        examples=2_000,
        length=20,
    ),
    Reverse(About("reverse", "Reverse", "Write the digits backward."), examples=20_000, length=8),
    Sort(About("sort", "Sort", "Write the digits in rising order."), examples=20_000, length=8),
    Addition(
        About("addition", "Addition", "Write the sum of two numbers, digit by digit."),
        examples=40_000,
        length=3,
    ),
]

IN_THE_PACKAGE = [
    IdxImages(
        About(
            "mnist-small",
            "MNIST (small)",
            "A sample of MNIST's handwritten digits that needs no download.",
            **MNIST_CREDIT,
        ),
        PackagedFiles(tuple(f"mnist-small/{name}" for name in IDX_NAMES)),
        shape=(28, 28, 1),
        classes=range(10),
        published=(1_000, 200),
        validation=0.1,
    ),
    IdxImages(
        About(
            "digits",
            "Tiny digits",
            "Handwritten digits of 8×8 pixels, which train in a moment.",
            credit="Ethem Alpaydin and Cenk Kaynak, UCI Machine Learning Repository",
            licence="CC BY 4.0",
            source="https://archive.ics.uci.edu/dataset/80",
        ),
        PackagedFiles(tuple(f"digits/{name}" for name in IDX_NAMES[:2])),
        shape=(8, 8, 1),
        classes=range(10),
        published=((178, 182, 177, 183, 181, 182, 181, 179, 174, 180), 0),
        validation=0.2,
    ),
    PackagedTable(
        About(
            "penguins",
            "Penguins",
            "Tell three species apart by bill, flipper and weight, whose scales differ widely.",
            credit="Kristen Gorman and the Palmer Station LTER; Horst, Hill and Gorman 2020",
            licence="CC0 1.0",
            source="https://allisonhorst.github.io/palmerpenguins/",
        ),
        PACKAGED / "penguins.csv",
    ),
    PackagedTable(
        About(
            "breast-cancer",
            "Breast cancer",
            "Tell benign from malignant by 30 measurements of cell nuclei.",
            credit="Wolberg, Street and Mangasarian, UCI Machine Learning Repository",
            licence="CC BY 4.0",
            source="https://archive.ics.uci.edu/dataset/17",
        ),
        PACKAGED / "breast-cancer.csv",
    ),
    PackagedSeries(
        About(
            "sunspots",
            "Sunspots",
            "Forecast next year's sunspots from the years before, 1700 to 2008.",
            credit="NOAA National Geophysical Data Center",
            licence="Public domain",
            source="http://www.ngdc.noaa.gov/stp/solar/solarda3.html",
        ),
        PACKAGED / "sunspots.csv",
        length=12,
    ),
    Names(
        About(
            "first-names",
            "First names",
            "Invent names letter by letter, from a list that needs no download.",
            credit="US Census Bureau, 1990 census",
            licence="Public domain",
            source="https://www.census.gov/topics/population/genealogy/data/1990_census.html",
        ),
        PackagedFiles(("first-names.txt",)),
        published=5_163,
        length=12,
        validation=0.1,
    ),
]

SOURCES: dict[str, Source] = {
    source.about.id: source for source in (*GENERATED, *IN_THE_PACKAGE, *DOWNLOADED)
}
