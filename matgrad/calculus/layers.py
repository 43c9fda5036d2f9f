"""Finds the layers of a network, where backpropagation names its errors."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from matgrad.calculus.reverse import arguments
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, Rational
from matgrad.simplify.normal.algebra import Algebra
from matgrad.simplify.normal.parts import peel, split

# A gradient by one variable is written in one piece up to this many layers.
MOST_LAYERS_UNNAMED = 3


class Layer(NamedTuple):
    # The number in the layer's names, or else its depth.
    number: str
    # The coefficient of the layer's product, which its error takes up.
    scale: Rational


def find_layers(algebra: Algebra, moving: Collection[Node], variable_count: int) -> dict[Node, Layer]:
    """The affine nodes at which the gradient is worth a name. There are none unless this is a network."""
    depths: dict[Node, int] = {}
    layers: dict[Node, Layer] = {}
    has_activation = False
    for node in moving:
        args = [arg for arg in arguments(algebra, node) if arg in depths]
        depth = max((depths[arg] for arg in args), default=0)
        if node.op is ops.matmul and args and not node.is_scalar:
            depth += 1
            weights = next(
                (arg for arg in node.args if arg.op is ops.symbol and arg.is_matrix and _number(arg)), None
            )
            layers[node] = Layer(_number(weights) if weights else str(depth), 1)
        elif node.op is ops.add:
            term = max(
                (term for term in args if split(term)[1] in layers), key=depths.__getitem__, default=None
            )
            if term:
                layers[node] = layers[split(term)[1]]._replace(scale=split(term)[0])
        elif node.op is ops.named and args and args[0] in layers:
            layers[node] = Layer(_number(node) or layers[args[0]].number, 1)
        elif args and not node.is_scalar and peel(node)[1] is node and node.op is not ops.power:
            has_activation |= node.op is fn.softmax or node.op.entrywise
        depths[node] = depth
    deepest = max(depths.values(), default=0)
    is_network = has_activation and deepest > (1 if variable_count > 1 else MOST_LAYERS_UNNAMED)
    return layers if is_network else {}


def _number(node: Node) -> str:
    digits = re.search(r"\d+$", node.name)
    return digits[0] if digits and not (node.op is ops.named and node.defined.generated) else ""
