"""The data sets that nablab knows, in the order in which they are offered."""

from nablab.data import generators
from nablab.data.files import PACKAGED, PackagedFiles, RemoteFile, RemoteFiles
from nablab.data.images import CifarImages, IdxImages
from nablab.data.points import PatternPoints, SurfacePoints
from nablab.data.source import About, Source
from nablab.data.tables import PackagedTable

IDX_NAMES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)


def _idx_files(*checks: tuple[int, str]) -> tuple[RemoteFile, ...]:
    return tuple(RemoteFile(name, *check) for name, check in zip(IDX_NAMES, checks, strict=True))


MNIST_CREDIT = {
    "credit": "Yann LeCun, Corinna Cortes and Christopher J. C. Burges",
    "licence": "CC BY-SA 3.0",
    "source": "http://yann.lecun.com/exdb/mnist/",
}

GENERATED = [
    PatternPoints(
        About("spiral", "Spiral", "Arms that wind round each other: this one needs depth."),
        generators.spiral,
        noise=0.025,
    ),
    PatternPoints(
        About("circle", "Circle", "A disc inside a ring. No line parts them, but x² and y² do."),
        generators.circle,
        noise=0.04,
    ),
    PatternPoints(
        About("xor", "XOR", "Opposite corners belong together, which one neuron can't learn."),
        generators.xor,
        noise=0.03,
    ),
    PatternPoints(
        About("blobs", "Blobs", "Separate clouds, which straight lines can tell apart."),
        generators.blobs,
        noise=0.03,
    ),
    PatternPoints(
        About("moons", "Moons", "Interlocking half circles, for a gently bent boundary."),
        generators.moons,
        noise=0.05,
    ),
    SurfacePoints(
        About("plane", "Plane", "Predict the height of a slope: linear regression is enough."),
        generators.plane,
        noise=0.05,
    ),
    SurfacePoints(
        About("hills", "Hills", "Predict the height of hills and hollows, which no plane fits."),
        generators.hills,
        noise=0.05,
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
        published=(10_000, 2_000),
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
        published=(1_797, 0),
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
]

DOWNLOADED = [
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
        published=(60_000, 10_000),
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
                "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/"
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
        published=(60_000, 10_000),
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
            ("https://www.cs.toronto.edu/~kriz/",),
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
        published=(50_000, 10_000),
        validation=0.1,
    ),
]

SOURCES: dict[str, Source] = {
    source.about.id: source for source in (*GENERATED, *IN_THE_PACKAGE, *DOWNLOADED)
}
