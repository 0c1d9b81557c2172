"""gemm in all its forms: plain, Ex, batched and strided-batched."""

from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.hostcode.device.context import Context
from workbench.hostcode.device.problems import ApiError, Code
from workbench.hostcode.libraries.arrays import (
    BFLOAT16,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    INT8,
    POINTER,
    ElementType,
    StridedArray,
)
from workbench.hostcode.libraries.blas_arguments import (
    matrix,
    require_sizes,
    scalar,
    scaled_by_beta,
)
from workbench.hostcode.libraries.blas_handles import blas_call, blas_handle
from workbench.hostcode.libraries.computation import Computation, submit_computation
from workbench.hostcode.libraries.products import multiply_into

if TYPE_CHECKING:
    from torch import Tensor

_FORMS = ("", "Batched", "StridedBatched")
_NAMES = [
    *(f"cublas{letter}gemm{form}" for letter in "SDH" for form in _FORMS),
    *(f"cublasGemm{form}Ex" for form in _FORMS),
    "cublasSgemmEx",
]
# By cudaDataType.
_DATA_TYPES = {0: FLOAT, 1: DOUBLE, 2: HALF, 3: INT8, 10: INT, 14: BFLOAT16}
_PEDANTIC_FLOAT, _FAST_TF32 = 69, 77
# By cublasComputeType_t, the type of alpha and beta. A data type can stand for a compute type.
_SCALE_TYPES = {
    **dict.fromkeys((2, 64, 65), HALF),
    **dict.fromkeys((0, 68, _PEDANTIC_FLOAT, 74, 75, _FAST_TF32), FLOAT),
    **dict.fromkeys((1, 70, 71), DOUBLE),
    **dict.fromkeys((10, 72, 73), INT),
}
# By the type of A and B and that of C, the compute types that go with them.
_COMBINATIONS = {
    (HALF, HALF): (HALF, FLOAT),
    (HALF, FLOAT): (FLOAT,),
    (BFLOAT16, BFLOAT16): (FLOAT,),
    (BFLOAT16, FLOAT): (FLOAT,),
    (FLOAT, FLOAT): (FLOAT,),
    (DOUBLE, DOUBLE): (DOUBLE,),
    (INT8, FLOAT): (FLOAT,),
    (INT8, INT): (INT,),
}
_COMPUTE_NAMES = {HALF: "16F", FLOAT: "32F", DOUBLE: "64F", INT: "32I"}
_FIRST_WITH_TF32 = 80
_ROW_MAJOR = (
    "A row-major matrix looks like its transpose to cuBLAS. For C = A B with those, swap the "
    "operands: pass the sizes as n, m, k, then B with n, A with k, and C with n."
)


@blas_call(*_NAMES)
def gemm(
    context: Context,
    handle: int,
    transa: int,
    transb: int,
    m: int,
    n: int,
    k: int,
    alpha: int,
    a: int,
    lda: int,
    b: int,
    ldb: int,
    beta: int,
    c: int,
    ldc: int,
    a_type: int,
    b_type: int,
    c_type: int,
    compute_type: int,
    count: int,
    stride_a: int,
    stride_b: int,
    stride_c: int,
) -> None:
    state = blas_handle(context, handle)
    require_sizes(m=m, n=n, k=k, batchCount=count)
    element, c_element, scale = _types(a_type, b_type, c_type, compute_type)
    advice = "" if transa or transb else _ROW_MAJOR
    left = matrix("A", a, element, (m, k), lda, transa, advice)
    right = matrix("B", b, element, (k, n), ldb, transb, advice)
    output = scaled_by_beta(matrix("C", c, c_element, (m, n), ldc, advice=advice))
    if not (m and n and count):
        return
    read_alpha = scalar(context, state, "alpha", alpha, scale)
    read_beta = scalar(context, state, "beta", beta, scale)
    wants_tf32 = compute_type == _FAST_TF32 or (
        state.allows_tf32 and compute_type != _PEDANTIC_FLOAT
    )
    is_tf32 = wants_tf32 and context.target.card.capability >= _FIRST_WITH_TF32
    has_tables = "Batched" in context.function and "Strided" not in context.function

    def parts(work: Computation, array: StridedArray, stride: int) -> list[StridedArray]:
        if has_tables:
            return _listed(work, array, count)
        if stride >= 0:
            return [_strided(array, count, stride)]
        # torch has no negative strides.
        starts = (array.address + index * stride * array.element.size for index in range(count))
        return [_strided(replace(array, address=start), 1, 0) for start in starts]

    def run(work: Computation) -> None:
        factor, kept = read_alpha(work), read_beta(work)
        inputs = ((left, stride_a), (right, stride_b)) if factor and k else ()
        factors = [_joined([work.read(one) for one in parts(work, *given)]) for given in inputs]
        results = [work.write(one, is_read=kept != 0) for one in parts(work, output, stride_c)]
        result = _joined(results)
        if factors:
            flops = 2 * m * n * k * count
            if is_tf32 and element is FLOAT:  # Tensor cores take twice as long as with halves.
                work.count_flops(2 * flops, HALF.size)
            else:
                work.count_flops(flops, element.size)
            work.compute(
                lambda: multiply_into(result, factors[0], factors[1], factor, kept, is_tf32)
            )
        else:
            work.compute(lambda: result.mul_(kept) if kept else result.zero_())
        if len(results) > 1:
            for target, values in zip(results, result, strict=True):
                target.copy_(values)

    submit_computation(context, state.stream, run)


def _types(
    a_type: int, b_type: int, c_type: int, compute_type: int
) -> tuple[ElementType, ElementType, ElementType]:
    """The types of A and B, of C, and of alpha and beta."""
    element, c_element = _DATA_TYPES.get(a_type), _DATA_TYPES.get(c_type)
    if not (element and c_element and a_type == b_type and (element, c_element) in _COMBINATIONS):
        raise ApiError(
            Code.BLAS_NOT_SUPPORTED,
            "cuBLAS has no gemm for these types of A, B and C",
            "A and B must have the same type. C has that too, or CUDA_R_32F if they are narrower. "
            "With CUDA_R_8I, C is CUDA_R_32I or CUDA_R_32F.",
        )
    allowed = _COMBINATIONS[element, c_element]
    if (scale := _SCALE_TYPES.get(compute_type)) is None or scale not in allowed:
        names = " or ".join(f"CUBLAS_COMPUTE_{_COMPUTE_NAMES[one]}" for one in allowed)
        message = "the compute type does not go with the matrices' types"
        raise ApiError(Code.BLAS_NOT_SUPPORTED, message, f"These take {names}.")
    return element, c_element, scale


def _strided(array: StridedArray, count: int, stride: int) -> StridedArray:
    if count == 1:
        return replace(
            array,
            shape=(1, *array.shape),
            strides=(array.nbytes // array.element.size, *array.strides),
        )
    layout = f"{count:,} matrices, stride{array.name} = {stride} apart, each of {array.layout}"
    return replace(
        array, shape=(count, *array.shape), strides=(stride, *array.strides), layout=layout
    )


def _listed(work: Computation, array: StridedArray, count: int) -> list[StridedArray]:
    """The matrices of a batched call, which is given a table of pointers to them."""
    hint = "The array of pointers must be in device memory too: copy it there with cudaMemcpy."
    table = StridedArray(
        f"{array.name}array", array.address, POINTER, (count,), (1,), f"{count:,} pointers", hint
    )
    return [
        _strided(replace(array, name=f"{table.name}[{index}]", address=address), 1, 0)
        for index, address in enumerate(work.read(table).tolist())
    ]


def _joined(batches: list["Tensor"]) -> "Tensor":
    import torch

    return torch.cat(batches) if len(batches) > 1 else batches[0]
