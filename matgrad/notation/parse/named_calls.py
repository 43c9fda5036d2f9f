"""Calls in the notation of papers: `N(x | mu, Sigma)`, `D_KL(p || q)` and `lambda_i(A)`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matgrad.expr.functions import SPECTRA
from matgrad.notation.customs import words
from matgrad.notation.lex.brackets import split, top_level
from matgrad.notation.lex.lexer import NAMES, Tokens
from matgrad.notation.parse import names
from matgrad.notation.source import Place, error
from matgrad.notation.tree import Call, Slice, Tree, postorder

if TYPE_CHECKING:
    from matgrad.notation.parse.operators import Parser

_NORMAL = words("N Normal Gaussian")
_DIVERGENCES = words("KL DKL KLD kl")
_LETTERS = {"lambda": ("eigval", "eigenvalues"), "sigma": ("svdval", "singular values")}


def named_call(parser: Parser) -> Tree | None:
    word = parser.token.text
    if parser.code or parser.is_formula:
        return None
    if word in _NORMAL:
        return _normal(parser)
    if word in _LETTERS:
        return _of_a_spectrum(parser)
    return _divergence(parser) if word in _DIVERGENCES or word == "D" else None


def picked(parser: Parser, call: Tree) -> Tree:
    """`eigval(A, i)` as an entry of `eigval(A)`, so that i can be an index. Any other position is a size."""
    if call.data.name not in SPECTRA or len(call.args) != 2 or call.data.prefix:
        return call
    letters = {tree.data.key for tree in postorder(call.args[1:]) if tree.op == "name"}
    if letters.isdisjoint(parser.vocabulary.indices | {"i", "j"}):
        return call
    whole = Tree("call", call.args[:1], call.data, call)
    places = [call.args[1]] if call.data.name.endswith("val") else [Slice(), call.args[1]]
    return Tree("index", (whole,), (places, False), call)


def _after_scripts(parser: Parser, *marks: str) -> int:
    """How far ahead the token after this one and its scripts is."""
    ahead = 1
    while parser.peek(ahead).kind in marks:
        ahead += parser.peek(ahead + 1).partner + 2
    return ahead


def call_of(parser: Parser, word: str, first: Place, in_a_divergence: bool = False) -> Tree:
    """Its arguments, in the bracket that opens here, are parted by commas, semicolons or bars."""
    closer = parser.peek(parser.take().partner - 1)
    args: list[Tree] = []
    while not args or any(map(parser.accept, (",", ";", "given"))):
        is_normal = in_a_divergence and parser.token.text in _NORMAL
        args.append((_normal(parser, is_expected=True) if is_normal else None) or parser.expression())
    if parser.token is not closer:
        raise parser.unexpected()
    return Tree("call", args, Call(word), first, parser.take())


def _normal(parser: Parser, is_expected: bool = False) -> Tree | None:
    first, ahead = parser.token, _after_scripts(parser, "_")
    is_script = first.font == "script"
    if parser.peek(ahead).kind != "(" or {first.text, "N_cal"} & parser.vocabulary.functions:
        return None
    inside = parser.inside(ahead)
    signs = [inside[at].kind for at in top_level(inside) if inside[at].kind in (",", ";", "given")]
    is_sure = is_script or is_expected or first.text != "N"
    has_its_letters = not {"mu", "Sigma", "sigma"}.isdisjoint(token.text for token in inside)
    is_density = len(signs) == 2 and (signs[0] != "," or is_sure or has_its_letters)
    if not is_density and not (signs == [","] and (is_sure or has_its_letters)):
        return None
    parser.take(ahead)
    return call_of(parser, "mvnpdf" if is_density else "normal_distribution", first)


def _divergence(parser: Parser) -> Tree | None:
    first, ahead = parser.token, _after_scripts(parser, "_")
    script = "".join(parser.peek(at).text for at in range(2, ahead)).strip("{}")
    if script not in (("KL", "kl") if first.text == "D" else ("", "div")):
        return None
    key = f"{first.text}_{script}" if script else first.text
    if parser.peek(ahead).kind not in ("(", "[") or key in parser.vocabulary.names:
        return None
    if len(split(parser.inside(ahead), ",", "given")) != 2:
        return None
    parser.take(ahead)
    return call_of(parser, "KL", first, in_a_divergence=True)


def _of_a_spectrum(parser: Parser) -> Tree | None:
    first, known = parser.token, parser.vocabulary
    ahead = _after_scripts(parser, "_", "^")
    bracket, (word, title) = parser.peek(ahead), _LETTERS[first.text]
    if parser.peek().kind != "_" or bracket.kind != "(" or (bracket.spaced and not bracket.side):
        return None
    script = "".join(parser.peek(at).text for at in range(2, _after_scripts(parser, "_"))).strip("{}")
    is_last = (first.text, script) == ("sigma", "min")
    is_position = script.isdigit() or len(script) == 1 or not script.isalnum()
    is_taken = {f"{first.text}_{script}", f"{first.text}{script}"} & known.names or known.printed
    if is_taken or not (is_last or (is_position and _is_of_a_matrix(parser, ahead))):
        return None
    start = [token.text for token in parser.inside(ahead)[:2]]
    if (first.text, script) == ("lambda", "2") and (start[0] in ("L", "diag") or start == ["D", "-"]):
        advice = "write eigval(L, 2) for the second largest, or -eigval(-L, 2) for the second smallest"
        raise error(f"a Laplacian's eigenvalues are often counted from the smallest; {advice}", first)
    parser.take()
    places = [place for subscript in names.subscripts(parser) for place in subscript.places]
    exponent = parser.argument() if parser.accept("^") else None
    whole = call_of(parser, word, first)
    if is_last:
        tree = Tree(
            "call", [Tree("call", whole.args, Call("svdvals"), whole)], Call("min", language="form"), whole
        )
    else:
        if len(places) != 1 or not isinstance(places[0], Tree) or len(whole.args) != 1:
            raise error("expected one position and one matrix, as in lambda_2(A)", whole)
        tree = picked(parser, Tree("call", (*whole.args, places[0]), whole.data, whole))
        tree.noting(f"{whole.quote} counts the {title} from the largest")
    return Tree("^", (tree, exponent), "^", tree) if exponent else tree


def _is_of_a_matrix(parser: Parser, ahead: int) -> bool:
    """Else `lambda_1` weighs a term, as in `lambda_1(W - V)`, and `sigma_1` is a layer's activation."""
    inside = parser.inside(ahead)
    terms = split(inside, "+", "-")
    is_whole = parser.peek(ahead + len(inside) + 2).kind == "stop" and not parser.vocabulary.claim
    is_whole = is_whole and len(split(parser.tokens[1 : parser.at], "+", "-")) == 1
    if not inside or not (any if is_whole else all)(_ends_with_a_capital(t, is_whole) for t in terms if t):
        return False
    before = parser.tokens[: parser.at]
    is_lone = len(inside[0].text) == 1 and (len(inside) == 1 or (len(inside) == 3 and inside[1].kind == "_"))
    is_summed = not parser.vocabulary.indices.isdisjoint(parser.peek(at).text for at in range(2, ahead))
    if parser.token.text == "sigma":
        is_weighed = bool(before) and before[-1].kind in NAMES and before[-1].text[0].isupper()
        if not is_summed and (is_weighed or not is_lone or inside[0].text == "Z"):
            return False
    return len(terms) == 1 or is_whole


def _ends_with_a_capital(term: Tokens, is_whole: bool) -> bool:
    """A product such as `t B` or `X^T X`. In a call that stands alone, `sum_i x_i A_i` or `A(t)` too."""
    outside = [term[at] for at in top_level(term) if not at or term[at - 1].kind not in ("_", "^")]
    skipped = ("_", "^", "'", "top", "*", "number", *(("sum", "(") if is_whole else ()))
    operands = [token for token in outside if token.kind not in skipped]
    if not operands or any(token.kind not in NAMES for token in operands):
        return False
    last = operands[-1]
    return (last.text[0] if last.kind == "name" else last.text.rstrip("0123456789")[-1]).isupper()
