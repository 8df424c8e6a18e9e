"""The data sets that nablab knows, in the order in which they are offered."""

from nablab.data import generators
from nablab.data.downloaded import DOWNLOADED, IDX_NAMES, MNIST_CREDIT
from nablab.data.files import PACKAGED, PackagedFiles
from nablab.data.images import IdxImages
from nablab.data.points import PatternPoints, SurfacePoints
from nablab.data.sequences import Adding, Lookahead, PackagedSeries, Recall
from nablab.data.source import About, Source
from nablab.data.tables import PackagedTable
from nablab.data.texts import Names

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
