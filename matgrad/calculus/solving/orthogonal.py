"""One variable under `Y^T Y = I` or `Y^T D Y = I`: Procrustes' problem and the eigenproblem."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from matgrad.calculus.solving.inverting import Branch
from matgrad.calculus.solving.linear import Sandwich, Unknown, opened
from matgrad.calculus.solving.requirements import Requirement, to_invert
from matgrad.calculus.solving.stationary import Stationary
from matgrad.calculus.solving.systems import System
from matgrad.expr import build
from matgrad.expr import functions as fn
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, zeros
from matgrad.expr.walk import postorder, substitute
from matgrad.simplify.normal.parts import chain_of, is_zero, peel, primitive, scale


def _quadratic(system: System) -> tuple[Node, list[Sandwich], Node] | None:
    """The objective's own gradient, with its linear terms and the constant that they are to equal."""
    if len(system.unknowns) != 2 or not system.equations or system.unknowns[0].op is not ops.symbol:
        return None
    variable, multiplier = system.unknowns
    gradient = system.algebra(substitute(system.equations[0], {multiplier: zeros(multiplier.shape)}))
    unknown = Unknown(system.deriver, variable)
    parts = unknown.affine_parts(gradient) if unknown.has_variable(gradient) else ([], scale(-1, gradient))
    return parts and (gradient, *parts)


def procrustes(system: System, asked: Sequence[Stationary]) -> list[Stationary] | None:
    """On orthogonal matrices, an objective that is `c - inner(M, R)` there is least at `polar(M)`."""
    algebra, variable = system.algebra, system.variables[0]
    quadratic = _quadratic(system) if _is_orthogonal(system) else None
    if not quadratic or is_zero(quadratic[2]):
        return None
    gradient, sandwiches, constant = quadratic
    is_square = variable.shape[0] is variable.shape[1]
    if not all(_is_constant(sandwich, system, is_square) for sandwich in sandwiches):
        return None
    constant = system.deriver.shorten(constant)
    common, core = primitive(constant)
    best = algebra(fn.polar(core)) if common > 0 else scale(-1, algebra(fn.polar(core)))
    points = {"minimum": best, "maximum": scale(-1, best)}
    wanted = {"min": "minimum", "max": "maximum"}.get(system.problem.sense[-3:])
    if not wanted and system.domain.signs.of(algebra(system.problem.objective)) <= {0, 1}:
        # A distance is there to be minimised.
        wanted = "minimum"
    kinds = [wanted] if wanted else list(points)
    gap = algebra(system.problem.constraints[0].gap)
    is_by_rows = gap is not _gap(system, variable) and gap is not scale(-1, _gap(system, variable))
    sign = 1 if gap is _gap(system, variable.T if is_by_rows else variable) else -1
    multiplier = sign * fn.sym(gradient @ variable.T if is_by_rows else variable.T @ gradient) / 2
    needs: tuple[Requirement, ...] = () if is_square else (to_invert(algebra(core.T @ core)),)
    branches = []
    for kind in kinds:
        value = system.deriver.shorten(algebra(substitute(multiplier, {variable: points[kind]})))
        branches.append(Branch({variable: points[kind], system.multipliers[0]: value}, needs))
    note = "the other stationary points change the signs of some singular vectors"
    return [replace(own, notes=(note,)) for own in system.stationary(asked, branches, kinds)]


def _gap(system: System, matrix: Node) -> Node:
    return system.algebra(matrix.T @ matrix - build.eye(matrix.shape[1]))


def _is_orthogonal(system: System) -> bool:
    variable, gap = system.variables[0], system.algebra(system.problem.constraints[0].gap)
    matrices = [variable, variable.T] if variable.shape[0] is variable.shape[1] else [variable]
    return variable.is_matrix and any(_gap(system, matrix) in (gap, scale(-1, gap)) for matrix in matrices)


def _is_constant(sandwich: Sandwich, system: System, is_square: bool) -> bool:
    """`tr(R S R^T)` is the constant `tr(S)`, and so is `tr(R^T S R)` if R is square."""
    left, right = (peel(side)[1] for side in sandwich)
    return left.op is ops.eye or (is_square and right.op is ops.eye)


def eigenproblem(system: System, asked: Sequence[Stationary]) -> list[Stationary]:
    """The same conditions, with a note if they are an eigenproblem, or Procrustes' for a square variable."""
    quadratic = _quadratic(system)
    if not quadratic or not all(peel(right)[1].op in (ops.eye, ops.number) for _, right in quadratic[1]):
        return list(asked)
    algebra, (variable, multiplier), (constraint,) = (
        system.algebra,
        system.unknowns,
        system.problem.constraints,
    )
    chain = chain_of(algebra(constraint.left))
    is_form = chain[0] is variable.T and chain[-1] is variable and variable not in postorder(chain[1:-1])
    is_form |= algebra(constraint.left) is algebra(variable.T @ variable)
    at_zero = substitute(opened(system.problem.objective, [variable]), {variable: zeros(variable.shape)})
    if not is_zero(quadratic[2]):
        note = f"if {variable.name} is square, declare that for a closed form" * _is_orthogonal(system)
    elif is_form and constraint.right is build.eye(variable.shape[1]) and is_zero(algebra(at_zero)):
        name = multiplier.name
        note = (
            f"an eigenproblem: with {name} diagonal, the columns of {variable.name} are eigenvectors, "
            f"and the objective is tr({name})"
            if variable.is_matrix
            else f"an eigenproblem: {variable.name} is an eigenvector, and the objective is {name}"
        )
    else:
        note = ""
    return [replace(asked[0], notes=(note,) * bool(note)), *asked[1:]]
