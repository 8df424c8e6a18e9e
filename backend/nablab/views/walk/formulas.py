"""What each operation computes, in LaTeX. One that has no entry gets a plain one.

In a formula, $y is the operation's value, and $a, $b and $c are its inputs, in order.
"""

from dataclasses import replace

from nablab.engine.formula import Formula as Entry
from nablab.engine.graph import Operation
from nablab.engine.ops import cells, joins, losses, matching, pooling, sequences, similarity
from nablab.engine.ops.batch_norm import BatchNorm
from nablab.engine.ops.convolution import Convolution
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.softmax import Softmax


def _cell(title: str, *forward: str) -> Entry:
    return Entry(
        "A",
        title,
        forward,
        (
            r"\left[ $b^\top dz^{\langle t \rangle} \right]_{x}",
            r"\sum_t dz^{\langle t \rangle} \, {u^{\langle t \rangle}}^\top",
            r"\sum_t \sum_n dz^{\langle t \rangle}",
        ),
        "The same weights are used at every step t, with one block of rows for each gate.",
        "The gradient goes back through time, and every step adds to that of the shared weights."
        " dz is the gradient before the gates' activations, and u is what a gate reads.",
    )


def _loss(title: str, forward: str, slope: str, does: str, *where: str) -> Entry:
    passes = "Here the gradient begins: how each example's loss changes with the net's output."
    return Entry(r"\mathcal L", title, (f"$y = {forward}",), (slope,), does, passes, where)


_NOW, _BEFORE = r"^{\langle t \rangle}", r"^{\langle t-1 \rangle}"
_TWO_TERMS = r"-\sum_j \left[ $b_j \log \hat y_j + (1 - $b_j) \log (1 - \hat y_j) \right]"
_ERROR = r"d$y \odot (\hat y - $b)"
_SOFTMAX = r"\hat y = \operatorname{softmax}($a)"
_FROM_SCORES = "One loss for each example, worked out from the scores Z so that it stays finite."
_GRU = rf"$y{_NOW} = c{_NOW} = \Gamma_u \odot \tilde c + (1 - \Gamma_u) \odot c{_BEFORE}"
_GRU_READS = rf"[c{_BEFORE}, $a{_NOW}]"
_READS = rf"[$y{_BEFORE}, $a{_NOW}]"
_PIXEL = r"is + u - p,\ js + v - p,\ c"

# fmt: off
TABLE: dict[type[Operation], Entry] = {
    Affine: Entry(
        "Z", "Weighted sum", (r"$y = $b \, $a + $c",),
        (r"$b^\top d$y", r"d$y \, $a^\top", r"\sum_n d$y"),
        "Each unit weighs its inputs and adds its bias.",
        "A weight's gradient is its unit's gradient times its input, summed over the batch.",
    ),
    Softmax: Entry(
        "A", "Softmax", (r"$y_j = \frac{\exp $a_j}{\sum_k \exp $a_k}",),
        (r"$y \odot \left( d$y - \sum_k $y_k \, d$y_k \right)",),
        "The scores become probabilities that add up to 1.",
        "Raising one score lowers all the other probabilities.",
    ),
    Dropout: Entry(
        "D", "Dropout", (r"$y = \frac{M \odot $a}{1 - p}",), (r"\frac{M \odot d$y}{1 - p}",),
        "A random mask M zeroes each number with chance p. The rest grow to keep the mean.",
        "The gradient goes through the same mask.",
    ),
    BatchNorm: Entry(
        r"\tilde Z", "Batch norm", (r"$y = $b \, \hat x + $c",),
        (
            r"\frac{$b}{\sqrt{\sigma^2 + \varepsilon}} \left( d$y - \overline{d$y}"
            r" - \hat x \; \overline{d$y \, \hat x} \right)",
            r"\sum d$y \, \hat x", r"\sum d$y",
        ),
        "Each feature is standardized by the batch's own μ and σ², then scaled and shifted.",
        "μ and σ² depend on every example, which gives the two means under the bars.",
        (r"\hat x = \frac{$a - \mu}{\sqrt{\sigma^2 + \varepsilon}}",),
    ),
    Convolution: Entry(
        "Z", "Convolution",
        (rf"$y_{{ijf}} = $c_f + \sum_{{u,v,c}} $b_{{uvcf}} \, $a_{{{_PIXEL}}}",),
        (
            r"\sum_{i,j,f} d$y_{ijf} \, \big( $b_f \text{ laid on patch } ij \big)",
            r"\sum_{i,j,n} d$y_{ijn} \, \big( \text{patch } ij \text{ of } $a_n \big)",
            r"\sum_{i,j,n} d$y_{ijn}",
        ),
        "Each filter f slides over the image, with stride s and padding p.",
        "A filter is used at every pixel, so every pixel adds to its gradient.",
    ),
    pooling.MaxPool: Entry(
        "P", "Max pool", (rf"$y_{{ijc}} = \max_{{u,v}} $a_{{{_PIXEL}}}",),
        (r"d$y \text{ at each window's largest number}",),
        "Each window keeps its largest number.", "Only the winner of a window gets its gradient.",
    ),
    pooling.AveragePool: Entry(
        "P", "Average pool", (rf"$y_{{ijc}} = \operatorname*{{mean}}_{{u,v}} $a_{{{_PIXEL}}}",),
        (r"\frac{d$y}{\text{pixels in the window}}",),
        "Each window becomes its mean.", "A window's pixels share its gradient equally.",
    ),
    joins.Concatenate: Entry(
        "C", "Join", (r"$y = [\, $inputs \,]",), (r"\text{its channels of } d$y",),
        "The parts are laid side by side, along the channels.",
        "Each part gets back its own channels of the gradient.",
    ),
    sequences.Embed: Entry(
        "A", "Embedding", (rf"$y{_NOW} = $b [ $a{_NOW} ]",),
        (rf"\sum_{{t,n}} \operatorname{{onehot}}($a{_NOW}) \, {{d$y{_NOW}}}^\top",),
        "Each token is swapped for its row of the table.",
        "Only the rows of the tokens in this batch get a gradient.",
    ),
    sequences.OneHot: Entry(
        "O", "One-hot", (r"$y = \operatorname{onehot}($a)",), (),
        "Each label becomes a 1 at its class. With two classes, one row can stand for the second.",
    ),
    sequences.Lengths: Entry(
        "T", "Lengths", (r"$y = \operatorname{length}($a)",), (),
        "How many steps of each sequence are real, rather than padding.",
    ),
    sequences.Reverse: Entry(
        r"\overleftarrow A", "Reverse", (rf"$y{_NOW} = $a^{{\langle $b + 1 - t \rangle}}",),
        (r"\operatorname{reverse}(d$y)",),
        "Each sequence's real steps are put in reverse order.", "The gradient is reversed too.",
    ),
    sequences.Summarize: Entry(
        "H", "Sum the sequence up", (r"$y = \operatorname{summary}_t \, $a" + _NOW,),
        (r"d$y \text{ at the steps that were used}",),
        "One row for a sequence: each direction's final state, or else the mean of its steps.",
        "The other steps get nothing from here.",
    ),
    cells.Rnn: _cell("RNN", rf"$y{_NOW} = \tanh($b \, {_READS} + $c)"),
    cells.Lstm: _cell(
        "LSTM",
        rf"z = $b \, {_READS} + $c",
        r"\Gamma_u = \sigma(z_u), \quad \Gamma_f = \sigma(z_f), \quad \Gamma_o = \sigma(z_o),"
        r" \quad \tilde c = \tanh z_c",
        rf"c{_NOW} = \Gamma_u \odot \tilde c + \Gamma_f \odot c{_BEFORE}, \quad"
        rf" $y{_NOW} = \Gamma_o \odot \tanh c{_NOW}",
    ),
    cells.SimpleGru: _cell(
        "Simple GRU",
        rf"z = $b \, {_GRU_READS} + $c, \quad \Gamma_u = \sigma(z_u), \quad \tilde c = \tanh z_c",
        _GRU,
    ),
    cells.Gru: _cell(
        "GRU",
        rf"\Gamma_u = \sigma($b_u {_GRU_READS} + $c_u), \quad"
        rf" \Gamma_r = \sigma($b_r {_GRU_READS} + $c_r)",
        rf"\tilde c = \tanh($b_c [\Gamma_r \odot c{_BEFORE}, $a{_NOW}] + $c_c)",
        _GRU,
    ),
    similarity.UnitLength: Entry(
        "U", "Unit length", (r"$y = \frac{$a}{\lVert $a \rVert}",),
        (r"\frac{d$y - $y \, ($y \cdot d$y)}{\lVert $a \rVert}",),
        "Each embedding is scaled to length 1.", "Only a change of direction counts.",
    ),
    similarity.Similarity: Entry(
        "K", "Compare all pairs", (r"$y_{ij} = \sum_k $b_k \, d_k + $c",),
        (
            r"$b_k \sum_j (d$y_{ij} + d$y_{ji}) \frac{\partial d_k}{\partial f_k}",
            r"\sum_{i,j} d$y_{ij} \, d_k", r"\sum_{i,j} d$y_{ij}",
        ),
        "How alike each two examples are: f is the embedding of i, and f′ that of j.",
        "An embedding hears from every pair that it is in.",
    ),
    losses.Quadratic: _loss(
        "Quadratic loss", r"\sum_j ($b_j - $a_j)^2", r"d$y \odot 2 ($a - $b)",
        "One loss for each example: its squared error.",
    ),
    losses.SigmoidCrossEntropy: _loss(
        "Cross-entropy", _TWO_TERMS, _ERROR, _FROM_SCORES, r"\hat y = \sigma($a)"
    ),
    losses.SoftmaxCrossEntropy: _loss(
        "Cross-entropy", r"-\sum_j $b_j \log \hat y_j", _ERROR, _FROM_SCORES, _SOFTMAX
    ),
    losses.TwoTermCrossEntropy: _loss(
        "Two-term cross-entropy", _TWO_TERMS,
        r"d$y \odot \Big( \hat y - $b + r - \hat y \sum_j r_j \Big)", _FROM_SCORES,
        _SOFTMAX, r"r = (1 - $b) \frac{\hat y}{1 - \hat y}",
    ),
    matching.TripletLoss: _loss(
        "Triplet loss", r"\operatorname*{mean}_p \max($a_{an} - $a_{ap} + \text{margin},\ 0)",
        r"d$y \odot \operatorname*{mean}_p \big( \mathbf 1_{an} - \mathbf 1_{ap} \big)"
        r" \text{ if the triplet is active}",
        "Each anchor a should be more like each positive p than like a negative n, by the margin.",
    ),
    matching.PairLoss: _loss(
        "Pair loss", r"-\sum_j q_{ij} \left[ s \log \hat y + (1 - s) \log (1 - \hat y) \right]",
        r"d$y \odot q \, (\hat y - s)",
        "Is it the same identity? The weights q make same and different pairs count half each.",
        r"\hat y = \sigma($a_{ij}), \quad s = [$b_i = $b_j]",
    ),
}
# fmt: on


def entry_of(operation: Operation) -> Entry:
    entry = TABLE.get(type(operation)) or operation.explain()
    if isinstance(operation, similarity.Similarity):
        return replace(entry, where=(operation.distance.formula,))
    return replace(entry, title=operation.title or entry.title)
