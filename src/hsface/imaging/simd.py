"""Fixed-length float32 vectors for numba, which leaves loops as short as a block's row unvectorised.

The vectors are LLVM's own, so they compile to whatever SIMD instructions the processor has. They support
+, -, * and /. Arrays must be C-contiguous float32, offsets count elements, and bounds are not checked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # callers leave out the first parameter, which its type hints miss
_INT = ir.IntType(32)
_FAST = ("contract", "nnan", "nsz")


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.lanes))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, vector: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _repeat(builder: Any, vector: Any, lanes: int) -> Any:
    order = ir.Constant(ir.VectorType(_INT, lanes), [lane % vector.type.count for lane in range(lanes)])
    return builder.shuffle_vector(vector, vector, order)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, count: Any, lanes: Any) -> Any:
    """`count` elements from `offset` on, repeated to fill `lanes`. Both are constants."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), count.literal_value)
        loaded = builder.load(
            _address(context, builder, array, args[0], args[1], vector), align=4, typ=vector
        )
        return _repeat(builder, loaded, lanes.literal_value)

    return Vector(lanes.literal_value)(array, types.intp, count, lanes), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], args[2].type), align=4)

    return types.void(array, types.intp, vector), generate


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        one = builder.insert_element(ir.Constant(ir.VectorType(ir.FloatType(), 1), None), args[0], _INT(0))
        return _repeat(builder, one, lanes.literal_value)

    return Vector(lanes.literal_value)(types.float32, lanes), generate


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return a(a, b, then, otherwise), generate


@intrinsic
def lanes_below(_: Any, a: Any, b: Any) -> Any:
    """A whole number with a bit set for each lane where a < b."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", args[0], args[1]), ir.IntType(a.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = args[0]
        while half := value.type.count // 2:
            orders = (ir.Constant(ir.VectorType(_INT, half), list(range(at, at + half))) for at in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, order) for order in orders))
        return builder.extract_element(value, _INT(0))

    return types.float32(vector), generate


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def lanewise(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, _, args: getattr(builder, instruction)(*args, flags=_FAST)

    @overload(symbol)
    def _(a, b):  # type: ignore[no-untyped-def]  # numba wants it spelt as the lambda is
        return (lambda a, b: lanewise(a, b)) if isinstance(a, Vector) and a == b else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
