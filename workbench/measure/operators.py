"""What the names of the torch operators that a function used say about its results."""

from collections.abc import Set


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PICKS_THE_LARGEST = _names(
    """max amax argmax maximum fmax cummax aminmax topk scatter_reduce max_pool2d_with_indices
    max_pool3d_with_indices adaptive_max_pool2d adaptive_max_pool3d"""
)
_PICKS = _PICKS_THE_LARGEST | _names(
    """min amin argmin minimum fmin cummin sort kthvalue median nanmedian mode _unique2 unique_dim
    unique_consecutive searchsorted bucketize relu threshold hardtanh clamp clamp_min clamp_max
    nonzero eq ne lt le gt ge isnan isinf equal _local_scalar_dense _to_copy"""
)
# These move values without looking at them, or make constants.
_COPIES = _names(
    """where masked_fill masked_select masked_scatter index _unsafe_index index_select index_put
    _index_put_impl index_copy index_fill gather scatter take put embedding slice_scatter
    select_scatter diagonal_scatter clone copy cat stack flip roll rot90 repeat tril triu diag_embed
    block_diag im2col pixel_shuffle pixel_unshuffle channel_shuffle upsample_nearest1d
    upsample_nearest2d upsample_nearest3d constant_pad_nd reflection_pad1d reflection_pad2d
    reflection_pad3d replication_pad1d replication_pad2d replication_pad3d _unsafe_view unsafe_split
    lift_fresh set resize zero fill empty_like new_empty zeros_like new_zeros ones_like new_ones
    full_like new_full"""
)
_MOVES = _PICKS | _COPIES
_EXACT = _MOVES | {"neg", "abs"}
_POLYNOMIAL = _COPIES | _names(
    "add sub rsub neg mul pow sum mean cumsum dot mv mm bmm addmm convolution index_add scatter_add"
)
_SOFTMAXES = _names("_softmax _safe_softmax _log_softmax logsumexp")


def is_exact(operators: Set[str]) -> bool:
    return operators <= _EXACT


def is_polynomial(operators: Set[str]) -> bool:
    return operators <= _POLYNOMIAL


def only_picks_the_largest(operators: Set[str]) -> bool:
    return operators <= _MOVES and not _PICKS_THE_LARGEST.isdisjoint(operators)


def has_softmax(operators: Set[str]) -> bool:
    is_written_out = {"exp", "sum"} <= operators and not _PICKS_THE_LARGEST.isdisjoint(operators)
    return is_written_out or not _SOFTMAXES.isdisjoint(operators)
