"""The only module that uses torch's private names. Importing it loads torch."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.utils import _pytree
from torch.utils._python_dispatch import TorchDispatchMode

tree_leaves: Callable[[Any], list[Any]] = _pytree.tree_leaves
tree_map: Callable[..., Any] = _pytree.tree_map

_GETTERS: tuple[str, ...] = ("data_ptr", "device_index", "device_type", "dim", "dtype")
_GETTERS += ("sizes", "storage_offset", "strides")
_CONSTANTS: tuple[str, ...] = ("dtype_float16", "dtype_bfloat16", "dtype_float32", "dtype_float64")
_CONSTANTS += ("device_type_cpu", "device_type_cuda")


def _public_stream_handle(gpu: int) -> int:
    return torch.cuda.current_stream(gpu).cuda_stream


# The public route builds a Stream object, which takes longer than the launch itself.
current_stream_handle: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", _public_stream_handle
)


def _public_empty(shape: Any, strides: Any, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty_strided(shape, strides, dtype=dtype, device="cuda")


# What torch.compile's own code allocates with. It takes tuples, and skips the dispatcher.
empty_on_current_gpu: Callable[[Any, Any, torch.dtype], torch.Tensor] = getattr(
    torch._C._dynamo.guards, "_empty_strided_cuda", _public_empty
)


def likeness_test(tensors: list[torch.Tensor]) -> Callable[..., bool]:
    """Tells in one call whether its arguments have these dtypes, shapes, strides and devices.

    It keeps no tensor alive. It may give false negatives, but never false positives.
    """
    try:
        guards: Any = torch._C._dynamo.guards.TensorGuards
        test: Callable[..., bool] = guards(
            *tensors, dynamic_dims_sizes=None, dynamic_dims_strides=None
        ).check
    except (AttributeError, TypeError):
        return lambda *_: False
    return test


def _native_symbol(name: str) -> int | None:
    """Its address in the libraries that torch has loaded."""
    try:
        return ctypes.cast(ctypes.CDLL(torch._C.__file__)[name], ctypes.c_void_p).value
    except (AttributeError, OSError):
        return None


def current_stream_function() -> int | None:
    """The address of `int32_t (int32_t gpu, void** stream)`. Only CUDA builds have it."""
    return _native_symbol("aoti_torch_get_current_cuda_stream")


def tensor_symbols() -> dict[str, int] | None:
    """The addresses that native code needs to read a tensor, or None if this torch lacks one.

    Those that start with `get_` are of torch's stable C interface: each takes an `at::Tensor*` and
    the place for its result, and returns 0 if it succeeds. None of the functions throws.
    """
    stable = *(f"get_{name}" for name in _GETTERS), *_CONSTANTS
    names = {name: f"aoti_torch_{name}" for name in stable} | {
        "grad": "_ZNK3c1010TensorImpl4gradEv",
        "has_storage": "_ZNK3c1010TensorImpl11has_storageEv",
        "is_neg": "_ZN2at6native6is_negERKNS_6TensorE",
        "undefined": "_ZN3c1019UndefinedTensorImpl10_singletonE",
    }
    found = {key: address for key, name in names.items() if (address := _native_symbol(name))}
    return found if len(found) == len(names) else None


@cache
def native_constant(name: str) -> int:
    """What those functions give for one of _CONSTANTS. `tensor_symbols` has looked for them all."""
    return ctypes.CDLL(torch._C.__file__)[f"aoti_torch_{name}"]()


def tensor_offset() -> int | None:
    """Where a Python tensor keeps its `at::Tensor`, which differs between releases."""
    probe = torch.empty(0, device="cpu")
    words = (ctypes.c_uint64 * (torch._C.TensorBase.__basicsize__ // 8)).from_address(id(probe))
    return next((8 * k for k, word in enumerate(words) if word == probe._cdata), None)


def is_lazy_zeros(tensor: torch.Tensor) -> bool:
    """Whether it is one of autograd's tensors of zeros, which have no memory."""
    return tensor._is_zerotensor()


def is_forward_mode_on() -> bool:
    """False if no tensor can have a tangent, which is quicker than asking each."""
    return getattr(forward_ad, "_current_level", 0) >= 0


def keep_out_of_graphs(function: Any, reason: str) -> None:
    """As `torch.compiler.disable`, with no wrapper to slow each call and no import of dynamo."""
    function._torchdynamo_disable, function._torchdynamo_disable_msg = True, reason
    # After the graph break, dynamo would try to compile this frame and each one that it calls.
    frames: Any = torch._C._dynamo.eval_frame
    with suppress(AttributeError):
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


class UnscalesGradients:
    """Marks an optimizer to which GradScaler hands `grad_scale` and `found_inf`, with no wait."""

    defaults: dict[str, Any]
    _optimizer_step_pre_hooks: Any

    @property
    def _step_supports_amp_scaling(self) -> bool:
        """Not if a hook may look at the gradients, which it would find still scaled."""
        fused = self.defaults["fused"]
        return not self._optimizer_step_pre_hooks if fused is None else bool(fused)

    @_step_supports_amp_scaling.setter
    def _step_supports_amp_scaling(self, value: bool) -> None:
        """torch sets it for `fused=True`, which is answered above."""


class Operator:
    """One call of one of torch's operators, which has not run yet."""

    def __init__(self, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        self._function, self._arguments, self._named = function, arguments, named
        self.name: str = function.name().partition("::")[2].partition(".")[0]
        self.is_view: bool = getattr(function, "is_view", False)
        self.inputs = tree_leaves((arguments, named))

    @property
    def written(self) -> list[torch.Tensor]:
        """The tensors that it changes in place. A fused optimizer only may change its gradients."""
        parameters = self._function._schema.arguments
        given = dict(zip((one.name for one in parameters), self._arguments, strict=False))
        names = (one.name for one in parameters if one.alias_info and one.alias_info.is_write)
        leaves = tree_leaves([(given | self._named).get(name) for name in names if name != "grads"])
        return [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]

    def run(self, transform: Callable[[torch.Tensor], torch.Tensor] | None = None) -> Any:
        """With `transform`, on what that makes of each tensor."""
        given = self._arguments, self._named
        if transform:
            given = _pytree.tree_map_only(torch.Tensor, transform, given)
        return self._function(*given[0], **given[1])


class OperatorHandler(TorchDispatchMode):
    """Inside `with`, each torch operator gives what `handle` returns for it.

    With `enters_custom_ops`, that includes those called by a `torch.library.custom_op`, in place
    of the operator itself. With `decomposes`, inference mode makes no difference to the operators.
    """

    def __init__(
        self,
        handle: Callable[[Operator], Any],
        enters_custom_ops: bool = False,
        decomposes: bool = False,
    ) -> None:
        super().__init__()
        self._decomposes = decomposes
        self._enters_custom_ops = enters_custom_ops
        self._handle = handle

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # True would import torch._dynamo at the first operator, which takes seconds.
        return False

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        operator = Operator(func, args, kwargs or {})
        is_entered = self._enters_custom_ops and not types
        if is_entered and (backend := _custom_op_backend(func, operator.inputs)):
            # torch has switched this mode off for the call, and an ordinary call would come back.
            with self:
                return func.redispatch(backend, *args, **(kwargs or {}))
        if self._decomposes and torch.is_inference_mode_enabled():
            with self:
                if (result := func.decompose(*args, **(kwargs or {}))) is not NotImplemented:
                    return result
        return self._handle(operator)


class OperatorObserver(OperatorHandler):
    """Inside `with`, calls `observe(name, is_view, inputs, result)` after each torch operator."""

    def __init__(
        self, observe: Callable[[str, bool, list[Any], Any], None], enters_custom_ops: bool = False
    ) -> None:
        def handle(operator: Operator) -> Any:
            result = operator.run()
            observe(operator.name, operator.is_view, operator.inputs, result)
            return result

        super().__init__(handle, enters_custom_ops)


def _custom_op_backend(func: Any, inputs: list[Any]) -> Any:
    """The dispatch keys that lead straight to its Python, or None for any other operator."""
    if func.name() not in torch._library.custom_ops.OPDEFS:
        return None
    kinds = {(t.device.type, t.layout) for t in inputs if isinstance(t, torch.Tensor)}
    for device, key in (("cpu", torch._C.DispatchKey.CPU), ("cuda", torch._C.DispatchKey.CUDA)):
        if kinds == {(device, torch.strided)}:
            return torch._C.DispatchKeySet(key)
    return None
