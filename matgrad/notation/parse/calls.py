"""Names, calls of functions with or without brackets, and methods."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

from matgrad.notation.lex.lexer import NAMES, OPERAND_STARTS
from matgrad.notation.lex.spellings import (
    COMPLEX_FUNCTIONS,
    FOREIGN_FUNCTIONS,
    FUNCTION_LETTERS,
    GENERIC_FUNCTIONS,
    GREEK,
    INSTEAD,
    MODULES,
    SUBSCRIPTED_FUNCTIONS,
)
from matgrad.notation.limits import HIGHEST_ORDER
from matgrad.notation.parse import prefixes
from matgrad.notation.source import Place, did_you_mean, error
from matgrad.notation.tree import Call, Tree
from matgrad.notation.vocabulary import CODE_FORMS, Written, function_names, is_function

if TYPE_CHECKING:
    from matgrad.notation.parse.operators import Parser

_KEYWORDS = {"True": "True", "False": "False", "None": "None", "newaxis": "None", "inf": "inf", "Inf": "inf"}
_PROSE = frozenset({"subject", "for", "forall", "such", "if", "wrt", "respect", "otherwise", "the"})
_PRIMES = {"'": 1, "''": 2, "'''": 3}


def name_or_call(parser: Parser) -> Tree:
    first = parser.token
    prefix = _take_modules(parser)
    qualified = bool(prefix)
    if found := function_ahead(parser, qualified):
        word, tokens, length = found
        parser.take(tokens) if tokens else parser.take_text(length)
        return _table_call(parser, word, prefix, first)
    if first.text in _PROSE and first.text not in parser.vocabulary.stems:
        raise error(
            f"matgrad reads formulas, not words such as '{first.text}'; see `matgrad diff --help`", first
        )
    _refuse_lost_transpose(parser)
    _refuse_foreign_function(parser)
    tree = parser.name()
    tree.start = first.start
    if qualified and tree.data.key == "e":
        return Tree("call", [Tree("number", (), Fraction(1), tree)], Call("exp"), tree)
    return _user_call(parser, tree, qualified) or tree


def _take_modules(parser: Parser) -> str:
    """Takes a prefix such as `np.linalg.`. The `self.` of an attribute counts as none."""
    prefix = ""
    while parser.token.text in MODULES and parser.peek().kind == "." and parser.peek(2).kind == "word":
        if parser.peek(2).text in ("T", "mT") or parser.token.text in parser.vocabulary.names:
            break
        prefix += f"{parser.take(2).text}."
    return prefix.removeprefix("self.")


def _long_word(parser: Parser, ahead: int = 0) -> tuple[str, int]:
    """A word with underscores, such as `log_softmax`, and the number of its tokens."""
    word, count = parser.peek(ahead).text, 1
    while parser.peek(ahead + count).kind == "_" and parser.peek(ahead + count + 1).kind == "word":
        word, count = f"{word}_{parser.peek(ahead + count + 1).text}", count + 2
    return word, count


def function_ahead(parser: Parser, qualified: bool = False) -> tuple[str, int, int] | None:
    """The built-in function that starts here: its word, and its length in tokens or else in characters."""
    vocabulary, following = parser.vocabulary, parser.peek()
    if following.kind == "_":
        word, count = _long_word(parser)
        word = word.removeprefix("reduce_") if qualified else word
        if count > 1 and is_function(word):
            return word, count, 0
        if word in vocabulary.names:
            return None
    word = parser.first_name()
    if following.kind == "(" and len(parser.token.text) > 3 and is_function(parser.token.text.lower()):
        word = parser.token.text
    is_called = following.kind == "(" and word == parser.token.text
    if qualified and word in CODE_FORMS:
        return word, 1, 0
    if word in vocabulary.functions and not qualified:
        return None
    if word in vocabulary.stems and not (is_called and not following.spaced):
        return None
    if not is_function(word) and (is_called or word[1:].islower()) and len(word) > 1:
        return (word.lower(), 0, len(word)) if is_function(word.lower()) else None
    return (word, 0, len(word)) if is_function(word) else None


def _refuse_lost_transpose(parser: Parser) -> None:
    """Text copied from a PDF turns `x^T A` into `xT A`."""
    word = parser.token.text
    has_t = word[1:2] == "T" and word[0].islower() and "T" not in parser.vocabulary.names
    is_followed = len(word) > 2 or parser.peek().kind in OPERAND_STARTS
    if (
        has_t
        and is_followed
        and len(parser.first_name()) == 1
        and len(parser.vocabulary.first_name(word[1:])) == 1
    ):
        raise error(f"write {word[0]}^T for a transpose, or {word[0]} T for a product", parser.token)


def _refuse_foreign_function(parser: Parser) -> None:
    """Well-known functions that would otherwise pass for products of letters."""
    word = parser.token.text
    if parser.peek().kind in ("(", "[") and word not in parser.vocabulary.stems:
        if word in COMPLEX_FUNCTIONS:
            raise error("matgrad works over the reals, not complex numbers", parser.token)
        if word in FOREIGN_FUNCTIONS:
            raise error(f"unknown function {word}; define it, as in {word}(t) = ...", parser.token)


def _table_call(parser: Parser, word: str, prefix: str, first: Place) -> Tree:
    name = first.to(parser.last)
    options: list[tuple[str, Tree]] = []
    order = primes(parser)
    base = _log_base(parser, word, name) if parser.token.kind == "_" else None
    exponent = None
    if parser.token.kind == "^":
        parser.take()
        exponent = parser.with_signs() if parser.token.kind == "-" else parser.argument()
    if parser.token.kind == "." and parser.peek().kind == "(":
        options.append(("entrywise", Tree("keyword", (), "True", parser.take())))
    if exponent and exponent.op == "number" and exponent.data == -1:
        if not is_function(f"arc{word}"):
            raise error(f"write {word}(x)^-1 for a reciprocal; matgrad has no inverse of {word}", name)
        word, exponent = f"arc{word}", None
    if parser.token.kind in ("(", "[", "{"):
        args = arguments(parser, options)
    elif word == "eye":
        args = []
    else:
        args = [_unbracketed(parser, name)]
    tree = Tree("call", args, Call(word, order, tuple(options), parser.code, prefix), first, parser.last)
    if base:
        tree = Tree("run", (tree, Tree("call", (base,), Call("log"), base)), ("", "/"), tree)
    return Tree(".^", (tree, exponent), "^", tree) if exponent else tree


def _log_base(parser: Parser, word: str, name: Place) -> Tree | None:
    if word != "log":
        advice = f"write {word}(x) of a vector" if word in ("max", "min") else f"write {word}(...)"
        raise error(f"{word} takes no subscript here; {advice}", name.to(parser.peek()))
    parser.take()
    base = parser.number() if parser.token.kind == "number" else parser.argument()
    return None if base.op == "name" and base.data.key == "e" else base


def primes(parser: Parser) -> int:
    order = 0
    while True:
        if parser.token.kind == "'":
            order += len(parser.take().kind)
        elif parser.token.kind == "^" and parser.script()[0] in _PRIMES:
            text, count = parser.script()
            order += _PRIMES[text]
            parser.take(count)
        else:
            return order
        if order > HIGHEST_ORDER:
            raise error(f"a derivative may have order {HIGHEST_ORDER} at most", parser.last)


def _unbracketed(parser: Parser, name: Place) -> Tree:
    """The next factor and those after it, up to another function. Bars are brackets enough."""
    if parser.token.kind not in OPERAND_STARTS and parser.token.kind != "-":
        message = f"{name.quote} is a function and needs an argument; to use it as a name, declare it"
        raise error(message, name)
    in_bars = parser.token.kind in ("|(", "||(")
    factors = [parser.with_signs()]
    if in_bars or factors[0].op == "call":
        return factors[0]
    while parser.token.kind in OPERAND_STARTS and not _starts_function(parser):
        factors.append(parser.factor())
    if parser.token.kind == "/" and not (parser.peek().kind in NAMES and is_function(parser.peek().text)):
        message = f"write {name.quote}(a / b) or {name.quote}(a) / b, to show how far {name.quote} reaches"
        raise error(message, name.to(parser.peek()))
    return (
        factors[0]
        if len(factors) == 1
        else Tree("run", factors, [""] * len(factors), factors[0], factors[-1])
    )


def _starts_function(parser: Parser) -> bool:
    if parser.token.kind not in NAMES:
        return parser.token.kind in ("sum", "∂", "∇")
    word = parser.first_name()
    return (
        function_ahead(parser) is not None
        or word in parser.vocabulary.functions
        or (word in GENERIC_FUNCTIONS and word not in parser.vocabulary.values)
        or (parser.vocabulary.differentials and prefixes.is_d(parser))
    )


def arguments(parser: Parser, options: list[tuple[str, Tree]]) -> list[Tree]:
    """The arguments in the bracket that opens here. Those with a keyword go to `options`."""
    opener = parser.token
    closer = parser.peek(opener.partner)
    if opener.kind == "[" and any(token.kind in (",", ";") for token in parser.inside()):
        return [parser.operand()]
    parser.take()
    args = []
    while parser.token is not closer:
        if parser.token.kind == "word" and parser.peek().kind == "=":
            options.append((parser.take(2).text, _value(parser)))
        else:
            args.append(_value(parser))
        if parser.token is not closer and not (parser.accept(",") or parser.accept(";")):
            raise parser.unexpected()
    parser.take()
    return args


def _value(parser: Parser) -> Tree:
    token = parser.token
    if token.kind == "string":
        return Tree("keyword", (), parser.take().text, token)
    ahead = 2 if token.text in MODULES and parser.peek().kind == "." else 0
    word = "inf" if token.kind == "inf" else parser.peek(ahead).text
    if word in _KEYWORDS and parser.peek(ahead + 1).kind in (",", ")"):
        parser.take(ahead + 1)
        return Tree("keyword", (), _KEYWORDS[word], token, parser.last)
    return parser.enclosed()


def _bracket_ahead(parser: Parser) -> bool:
    """Whether `(` comes next, perhaps after primes or a dot."""
    ahead = 0
    if parser.token.kind == "^" and parser.script()[0] in _PRIMES:
        ahead = parser.script()[1]
    while parser.peek(ahead).kind in ("'", ".") and ahead <= HIGHEST_ORDER + 1:
        ahead += 1
    return parser.peek(ahead).kind == "("


def _user_call(parser: Parser, tree: Tree, qualified: bool) -> Tree | None:
    name: Written = tree.data
    vocabulary = parser.vocabulary
    if not _bracket_ahead(parser):
        return None
    letter = name.stem.split("_")[0].split("^")[0]
    bracket = parser.token
    is_glued = not bracket.spaced or bool(bracket.side)
    is_unknown = name.key not in vocabulary.names and bracket.kind == "("
    if is_unknown and (word := SUBSCRIPTED_FUNCTIONS.get(name.key)):
        if any(token.kind in NAMES and token.text[0].isupper() for token in parser.inside()):
            return _table_call(parser, word, "", tree)
        if is_glued:
            raise error(f"write {word}(...) for the function, or {name.text} * (...) for a product", tree)
    is_value = letter in vocabulary.values or name.key in vocabulary.names or letter in vocabulary.sizes
    is_generic = letter in GENERIC_FUNCTIONS and not is_value
    # `sigma_1(X)` and `rho(X)` are usually numbers that belong to a matrix.
    of_matrix = letter in GREEK and letter.islower() and is_unknown and _holds_one_capital(parser)
    of_matrix = (of_matrix and not (is_generic and not name.subscripts)) or name.key == "sigma_min"
    if name.key in vocabulary.functions or (is_generic and not of_matrix):
        order = primes(parser)
        options: list[tuple[str, Tree]] = []
        parser.accept(".")
        args = arguments(parser, options)
        return Tree("user", args, (name, Call(name.key, order, tuple(options))), tree, parser.last)
    if (letter in FUNCTION_LETTERS or of_matrix) and not is_value and (is_glued or is_generic):
        message = (
            f"{name.text} could be a function or a factor; define it, as in {name.text}(t) = ..., "
            f"declare '{name.text}: elementwise', or write {name.text} * (...)"
        )
        raise error(message + "; see also eigmax, eigmin and specnorm" * of_matrix, tree)
    is_word = len(letter) > 2 and letter not in GREEK and not is_value and name.text not in vocabulary.stems
    if bracket.kind == "(" and (qualified or is_word or (parser.code and not bracket.spaced)):
        known = [*function_names(), *sorted(vocabulary.functions)]
        advice = _instead(name.text) or did_you_mean(name.text, known) or "; `matgrad functions` lists them"
        raise error(f"unknown function {name.text}{advice}", tree)
    return None


def _holds_one_capital(parser: Parser) -> bool:
    return parser.token.partner == 2 and len(parser.peek().text) == 1 and parser.peek().text.isupper()


def _instead(word: str) -> str:
    return f"; {INSTEAD[word]}" if word in INSTEAD else ""


def method(parser: Parser, owner: Tree) -> Tree | None:
    """What a full stop introduces, or None if it is the dot product of `w.x`."""
    if parser.peek().kind != "word":
        return None
    word, count = _long_word(parser, 1)
    following = parser.peek(count + 1)
    if word in ("T", "mT"):
        parser.take(2)
        return Tree(".T" if parser.code else "transpose", (owner,), None, owner, parser.last)
    if word == "shape" and following.kind == "[":
        parser.take(3)
        axis = parser.expression()
        parser.expect("]")
        return Tree("call", (owner, axis), Call("size", code=True), owner, parser.last)
    if word == "size" and following.kind != "(":
        return Tree("call", (owner,), Call("size", code=True), owner, parser.take(2).to(parser.last))
    if following.kind != "(" or (len(word) == 1 and word != "t"):
        if len(word) > 2 and word not in GREEK and not parser.vocabulary.knows(word):
            raise error(f"cannot read the attribute .{word}", parser.token.to(parser.peek(count)))
        return None
    place = parser.peek().to(parser.peek(count))
    if not (is_function(word) or word in CODE_FORMS):
        raise error(f"unknown method {word}{_instead(word) or did_you_mean(word, function_names())}", place)
    parser.take(count + 1)
    options: list[tuple[str, Tree]] = []
    args = [owner, *arguments(parser, options)]
    return Tree("call", args, Call(word, 0, tuple(options), True, "."), owner, parser.last)
