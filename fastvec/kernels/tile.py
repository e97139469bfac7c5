"""The tile: a few neighbouring examples, which take one step of SGD together.

An example is a hidden vector h, made from input rows, and some targets to predict from it. An
objective turns the targets into output rows y. Each pair of h and y is a logistic regression with
`total` weight, of which `positive` has the label 1.
"""

from fastvec.kernels.addresses import Address, address
from fastvec.kernels.jit import inline
from fastvec.kernels.layout import LINE_FLOATS, whole_lines
from fastvec.kernels.simd import OCTET, load, store, zeros
from fastvec.kernels.structs import (
    Addresses,
    Float32s,
    Float64,
    Float64s,
    Int32s,
    Matrix,
    Room,
    Struct,
)

QUAD = 4
"""The number of examples that can share an output row. Their weights fill one register."""

MOST_EXAMPLES = 32
"""The most examples in a tile. A skip-gram tile that shares its targets has only `QUAD`."""

_BYTES_AHEAD, _LEAST_AHEAD, _MOST_AHEAD = 28 * 1024, 24, 40
"""How early an example's own outputs are prefetched. Short rows need a lead of more rows."""

_SPARE_PAIRS = 2 * QUAD * LINE_FLOATS


class Tile(Struct):
    """The rows and weights of one step. One tile is listed while the one before it trains."""

    # The loop sets these.
    is_first: bool  # Whether it is the first of its text.
    first: int  # The place of the first example's centre word in the text.
    count: int  # The number of examples.
    reach: int  # Their window size.
    piece: int  # A tile with too many targets or tags trains in several pieces. This is one.
    pieces: int

    # An input lists these.
    input_count: int
    inputs: Addresses
    locks: Float32s
    target_count: int
    targets: Int32s
    target_weights: Float32s  # A quad for each target, or a number if each example has one target.

    # An input that adds up windows also lists these. Input `centre + i` is example i's own word.
    centre: int
    sizes: Float32s  # Each input's weight in a sum.
    lows: Int32s  # Input r and the inputs `lows[r]:highs[r]` are each other's contexts.
    highs: Int32s
    tag_lows: Int32s  # Example i also adds the inputs `tag_lows[i]:tag_highs[i]`.
    tag_highs: Int32s
    forward: Float32s  # Each example's factor on the sum of its inputs.
    backward: Float32s  # Each example's factor on the step that its inputs take.

    # An objective lists these. In the shared form, each quad of examples has `shared_count`
    # outputs with a quad of pairs each. Otherwise an output has one pair, and example i owns the
    # outputs `ends[i]:ends[i + 1]`.
    shared_count: int
    outputs: Addresses
    positive: Float32s
    total: Float32s
    ends: Int32s

    # Both list the rows that are unlikely to be in the cache, which are then fetched early.
    cold_count: int
    cold: Addresses


class Pace(Struct):
    """The size of a tile for a range of rates. At higher rates, large tiles would overshoot."""

    highest_rate: float
    examples: int  # The most examples in a tile.
    most_targets: int  # The most targets in one piece of a skip-gram tile.
    group: int  # The number of centres whose subword means are composed together.
    noise: int  # The number of noise words that an example meets.
    slide: int  # In skip-gram, this many of them are new to the next tile.
    block: int  # Up to this many examples score their own outputs before any of those rows moves.
    largest_change: float  # The most that the inputs' step may move a score, on average.
    at_once: bool  # If true, a quad's examples all use a row as it was before any of them moved it.


class Work(Struct):
    """One thread's intermediate values."""

    rate: float
    # These six are those of the `Pace` for that rate.
    most_targets: int
    noise: int
    slide: int
    block: int
    largest_change: float
    at_once: bool
    fetches: int  # This many of the coming tile's cold rows are prefetched at a time.
    ahead: int  # Moving an example's own output prefetches the one this many places later.
    learns: bool  # Whether the outputs move. Otherwise nearly all rows are only read.
    with_loss: bool
    parts: int  # A hidden vector is this many input rows side by side.
    hidden: Matrix  # Each example's hidden vector, then its gradient. The last row stays zero.
    steps: Float32s  # For each pair: its score, and then its step.
    loss: Float64s
    predictions: Float64


def new_tile(inputs: int, outputs: int, pairs: int) -> Tile:
    """A tile with room for these numbers of rows and pairs, and for writes past their ends."""
    inputs, outputs = inputs + OCTET, outputs + 2 * OCTET
    each_example = Room(MOST_EXAMPLES + 1)
    return Tile(
        **dict.fromkeys(["inputs", "locks", "sizes", "lows", "highs"], Room(inputs)),
        **dict.fromkeys(["forward", "backward", "ends", "tag_lows", "tag_highs"], each_example),
        **dict.fromkeys(["positive", "total"], Room(pairs + _SPARE_PAIRS)),
        targets=Room(MOST_EXAMPLES),
        target_weights=Room(QUAD * MOST_EXAMPLES),
        outputs=Room(outputs),
        cold=Room(inputs + outputs),
    )


def new_work(size: int, parts: int, pairs: int, learns: bool, with_loss: bool) -> Work:
    """Buffers for input rows of `size` floats, and for tiles of up to `pairs` pairs."""
    floats = whole_lines(size * parts)
    return Work(
        ahead=min(max(_BYTES_AHEAD // (4 * floats), _LEAST_AHEAD), _MOST_AHEAD),
        learns=learns,
        with_loss=with_loss,
        parts=parts,
        hidden=Room(MOST_EXAMPLES + 1, floats),
        steps=Room(pairs + _SPARE_PAIRS),
        loss=Room(LINE_FLOATS),
    )


@inline
def zero_row(work: Work) -> Address:
    """A row of zeros, which pads a list of rows."""
    return address(work.hidden, MOST_EXAMPLES)


@inline
def add_cold(tile: Tile, row: Address, is_cold: bool) -> None:
    tile.cold[tile.cold_count] = row
    tile.cold_count += is_cold


@inline
def add_all_cold(tile: Tile, rows: Address, count: int) -> None:
    """List the `count` addresses that are stored from `rows` on, copying eight at a time."""
    eight, first = zeros(OCTET, LINE_FLOATS), tile.cold_count
    for k in range(0, count, 8):
        store(address(tile.cold, first + k), load(rows + 8 * k, eight))
    tile.cold_count = first + count
