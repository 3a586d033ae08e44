"""A device that a CPU-only torch can use: it computes on the CPU, and is as strict as CUDA and MPS together.

It refuses to mix its tensors with the CPU's, to become a NumPy array, and to hold float64. It knows nothing
of cuDNN, autocast, streams, NCCL or graphs. Importing it changes the whole process.
"""

import torch
from lightning.pytorch.accelerators import CPUAccelerator
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch.utils import backend_registration
from torch.utils._mode_utils import no_dispatch
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
TAKE_CPU_INDICES = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
TAKE_NO_CPU_SCALARS = (aten.cat, aten.stack)
FACTORIES = "empty.memory_format empty_strided.default arange.default arange.start arange.start_step"
FACTORIES += " linspace.default eye.default eye.m"


class Runtime(backend_registration._DummyBackendModule):
    def synchronize(self, device=None):
        pass

    def get_amp_supported_dtype(self):
        return [torch.bfloat16]


backend_registration._setup_privateuseone_for_python_backend("second", Runtime())
DEVICE = torch.device("second", 0)


class OnDevice(torch.Tensor):
    """It only claims to be on the device. Its numbers are in `held`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        if held.dtype == torch.float64:
            raise TypeError("This device has no float64.")
        layout = held.shape, held.stride(), held.storage_offset()
        tensor = torch.Tensor._make_wrapper_subclass(cls, *layout, dtype=held.dtype, device=DEVICE)
        tensor.held = held
        return tensor

    def __repr__(self):
        return f"OnDevice({self.held})"

    def __reduce_ex__(self, protocol):
        return self.held.__reduce_ex__(protocol)

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        options = dict(options or {})
        refuse_mixing(operation, arguments, options)
        goes_home = options.get("device") is not None and options["device"].type == "cpu"
        if "device" in options:
            options["device"] = torch.device("cpu")
        inputs = {id(on_cpu(tensor)): tensor for tensor in tensors_in(arguments, options)}
        arguments, options = tree_map_only(cls, on_cpu, (arguments, options))
        result = operation(*arguments, **options)

        def as_output(tensor):
            if not (operation._schema.is_mutable and id(tensor) in inputs):
                return cls(tensor)
            changed = inputs[id(tensor)]
            if changed.shape != tensor.shape:
                with torch._C._DisableTorchDispatch(), no_dispatch():
                    changed.data = cls(tensor)
            return changed

        return result if goes_home else tree_map_only(torch.Tensor, as_output, result)


def on_cpu(tensor):
    return tensor.held if isinstance(tensor, OnDevice) else tensor


def tensors_in(*trees):
    return [leaf for leaf in tree_leaves(trees) if isinstance(leaf, torch.Tensor)]


def refuse_mixing(operation, arguments, options):
    family = operation.overloadpacket
    if family is aten.copy_:
        return
    operands = (
        tensors_in(arguments[0], arguments[2:])
        if family in TAKE_CPU_INDICES
        else tensors_in(arguments, options)
    )
    for tensor in operands:
        is_written = operation._schema.is_mutable and tensor is arguments[0]
        if not isinstance(tensor, OnDevice) and (tensor.ndim or is_written or family in TAKE_NO_CPU_SCALARS):
            raise RuntimeError(f"{operation} got tensors on two devices.")


def made_on_cpu(operation):
    def make(*arguments, **options):
        return OnDevice(operation(*arguments, **options | {"device": "cpu", "pin_memory": None}))

    return make


def copy(source, target, non_blocking=False):
    on_cpu(target).copy_(on_cpu(source))
    return target


def gru_gates(from_input, from_memory, memory, input_bias, memory_bias):
    """The fused kernel that torch expects of any device."""
    from_input, from_memory = (from_input + input_bias).chunk(3, 1), (from_memory + memory_bias).chunk(3, 1)
    reset = torch.sigmoid(from_input[0] + from_memory[0])
    keep = torch.sigmoid(from_input[1] + from_memory[1])
    candidate = torch.tanh(from_input[2] + reset * from_memory[2])
    return (1 - keep) * candidate + keep * memory, memory


kernels = torch.library.Library("aten", "IMPL")
for name in FACTORIES.split():
    family, overload = name.split(".")
    factory = getattr(getattr(aten, family), overload)
    kernels.impl(factory, made_on_cpu(factory), "PrivateUse1")
kernels.impl("_copy_from", copy, "PrivateUse1")
kernels.impl("_local_scalar_dense", lambda tensor: tensor.held.item(), "PrivateUse1")
kernels.impl("_thnn_fused_gru_cell", gru_gates, "AutogradPrivateUse1")


class AnyDevice(CPUAccelerator):
    def setup_device(self, device):
        pass


def trainer_options():
    return {"accelerator": "auto", "strategy": SingleDeviceStrategy(DEVICE, accelerator=AnyDevice())}
