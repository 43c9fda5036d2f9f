"""The forms of normal densities, divergences and losses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matgrad.expr import functions as fn
from matgrad.notation.customs import LABELS, words
from matgrad.notation.resolve.applying.arguments import NORMAL_METHODS, Form, form_name, revealed
from matgrad.notation.resolve.entities import Applied, Argument, Scope
from matgrad.notation.source import error
from matgrad.notation.tree import Call, Tree, like, postorder

if TYPE_CHECKING:
    from matgrad.notation.resolve.resolver import Resolver


_DEVIATIONS = words("sigma std sd scale")
_PREDICTIONS = words("q y_hat p_hat probs")


def _gap(first: Tree, second: Tree) -> Tree:
    return Tree("add", (first, second), ([False, True], False), first, second)


def _covariance(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    if tree.op == "name" and tree.data.letter in _DEVIATIONS and not resolver.vocabulary.printed:
        name = tree.quote
        if tree.data.stem == tree.data.letter:
            advice = f"write {name}^2 if {name} is the standard deviation, or give the variance another name"
            raise error(f"a normal distribution takes its variance; {advice}", tree)
    return resolver.resolve(tree, scope)


def _looks_like_a_matrix(tree: Tree) -> bool:
    return any(
        part.op == "eye"
        or (part.op == "symbol" and part.data.entity.is_capital)
        or (part.op == "function" and part.data.functions[0].gives == ("n", "n"))
        for part in postorder([tree])
    )


def _density(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    gap = _gap(*resolver.all(tree.args[:2], scope))
    covariance = _covariance(resolver, tree.args[2], scope)
    return like(tree, "function", (gap, covariance), Applied(fn.DENSITIES))


def _distribution(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    raise error("this is a distribution; write its density, as N(x | mu, Sigma) or .log_prob(x)", tree)


def method_of_a_normal(resolver: Resolver, tree: Tree, scope: Scope) -> Tree | None:
    """`Normal(mu, sigma).log_prob(x)`, which is SciPy's `norm.logpdf(x, mu, sigma)`."""
    if (
        tree.data.prefix != "."
        or tree.data.name not in NORMAL_METHODS
        or len(tree.args) != 2
        or tree.data.options
    ):
        return None
    owner, inner = revealed(resolver, tree.args[0], scope)
    if form_name(owner) != "frozen_normal":
        return None
    parameters = [like(arg, "shared", (), Argument(arg, inner)) for arg in owner.args]
    call = Call(NORMAL_METHODS[tree.data.name], language="python", prefix="scipy.stats.norm.")
    return resolver.resolve(like(tree, "call", [tree.args[1], *parameters], call), scope)


def _divergence(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    sides = [revealed(resolver, arg, scope) for arg in tree.args]
    are_normal = [form_name(side) in ("density", "distribution") for side, _ in sides]
    if all(arg.op == "name" and arg.data.letter == "rho" for arg in tree.args):
        advice = "for two rates, write rho log(rho / r) + (1 - rho) log((1 - rho) / (1 - r))"
        raise error(f"this may be the divergence of two Bernoulli distributions; {advice}", tree)
    if not any(are_normal):
        resolver.note(f"{tree.quote} adds up p log(p / q) over all entries")
        return resolver.resolve(Tree("call", tree.args, Call("relative_entropy"), tree), scope)
    if not all(are_normal):
        raise error("matgrad has the divergence of two vectors, or of two normal distributions", tree)
    gap = _gap(*(resolver.resolve(side.args[-2], inner) for side, inner in sides))
    own, other = (_covariance(resolver, side.args[-1], inner) for side, inner in sides)
    # Only the first covariance says whether the means are vectors.
    is_swapped = _looks_like_a_matrix(other) and not _looks_like_a_matrix(own)
    args = (gap, other, own) if is_swapped else (gap, own, other)
    return like(tree, "function", args, Applied(fn.DIVERGENCES, "swapped" * is_swapped))


def _cross_entropy(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """People write the target first or last, and predict with probabilities or with logits."""

    def nearness_to_a_prediction(arg: Tree) -> int:
        key = arg.data.stem if arg.op == "name" else ""
        meant = revealed(resolver, arg, scope)[0]
        is_softmax = meant.op == "call" and meant.data.name == "softmax"
        return 2 if is_softmax or key in _PREDICTIONS else 1 if key == "p" else -(key in LABELS)

    target, prediction = sorted(tree.args, key=nearness_to_a_prediction)
    low, high = map(nearness_to_a_prediction, (target, prediction))
    if low == high or (high < 2 and (low, high) != (-1, 1)):
        advice = (
            "write -y^T log(p) for probabilities, or -y^T logsoftmax(z) or F.cross_entropy(Z, y) for logits"
        )
        raise error(f"{tree.quote} does not show what it predicts; {advice}", tree)
    resolver.note(f"{tree.quote} is -sum({target.quote} .* log({prediction.quote}))")
    return resolver.resolve(Tree("call", (target, prediction), Call("entropy_against"), tree), scope)


def _huber(resolver: Resolver, tree: Tree, scope: Scope) -> Tree:
    """SciPy takes the threshold first. CVX calls it M, and doubles the loss."""
    first, second = (arg.data.key if arg.op == "name" else "" for arg in tree.args)
    is_doubted = first == "delta" or second == "M" or (tree.args[0].op == "number" != tree.args[1].op)
    if is_doubted and not resolver.vocabulary.printed:
        advice = "write huber(x, delta) for x^2 / 2 up to |x| = delta, or cp.huber(x, M) for twice that"
        raise error(f"libraries differ on huber; {advice}", tree)
    return resolver.function("huber", resolver.all(tree.args, scope), tree)


DISTRIBUTION_FORMS: dict[str, Form] = {
    "density": _density,
    "distribution": _distribution,
    "frozen_normal": _distribution,
    "divergence": _divergence,
    "textbook_huber": _huber,
    "any_cross_entropy": _cross_entropy,
}
