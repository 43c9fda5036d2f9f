"""What a problem can see: declarations, definitions, and the vocabulary that its text gives."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from matgrad.notation.declarations import Declaration
from matgrad.notation.lexer import NAMES, OPERAND_ENDS, OPERAND_STARTS, Token
from matgrad.notation.parser import parse
from matgrad.notation.source import error
from matgrad.notation.spellings import INDEX_LETTERS, LIBRARIES, MODULES
from matgrad.notation.statements import Definition, Line
from matgrad.notation.tree import Tree, postorder
from matgrad.notation.vocabulary import CODE_FORMS, Vocabulary, is_function

Tokens = list[Token]


class Context:
    """Declarations and definitions by name. Later lines replace what earlier ones said."""

    def __init__(self) -> None:
        self.declarations: dict[str, Declaration] = {}
        self.definitions: dict[str, Definition] = {}

    def add(self, line: Line, strict: bool = False) -> None:
        """With `strict`, a declaration must agree with any before it."""
        for declaration in line.declarations:
            key = declaration.name.key
            if earlier := self.declarations.get(key):
                is_same_line = earlier.head.source is line.source
                declaration = declaration.after(earlier, strict or is_same_line)
            self.declarations[key] = declaration
        for definition in line.definitions:
            self.definitions.pop(definition.name.key, None)
            self.definitions[definition.name.key] = definition

    def copy(self) -> Context:
        other = Context()
        other.declarations, other.definitions = dict(self.declarations), dict(self.definitions)
        return other


class Scope:
    """Parses a problem's sides and the definitions that they use, with one vocabulary and one dialect."""

    def __init__(self, context: Context, variables: Sequence[Tree]) -> None:
        self.declarations, self.definitions = context.declarations, context.definitions
        self.vocabulary = vocabulary = Vocabulary()
        self.bodies: dict[Definition, Tree] = {}
        self.surveyed: dict[Definition, None] = {}
        self.code = False
        self._by_word: dict[str, list[Definition]] = {}
        for declaration in self.declarations.values():
            vocabulary.learn(declaration.name)
            if "elementwise" in declaration.properties:
                vocabulary.functions.add(declaration.name.key)
            for size in declaration.shape or ():
                vocabulary.sizes |= {_first_word(name) for name in size.names}
        self.define(self.definitions.values())
        for variable in variables:
            vocabulary.learn(variable.data if variable.op == "name" else variable.args[0].data)

    def define(self, definitions: Iterable[Definition]) -> None:
        for definition in definitions:
            name = definition.name
            self.vocabulary.learn(name)
            self.vocabulary.defined |= {name.text, _first_word(name.text)}
            if definition.parameters is not None or definition.alias:
                self.vocabulary.functions.add(name.key)
            for parameter in definition.parameters or ():
                self.vocabulary.stems.add(_first_word(parameter.data.text))
            word = _first_word(name.stem)
            self._by_word[word] = [*self._by_word.get(word, ()), definition][-2000:]

    def fork(self) -> Scope:
        other = copy.copy(self)
        other.definitions, other.bodies = dict(self.definitions), dict(self.bodies)
        other.surveyed, other._by_word = dict(self.surveyed), dict(self._by_word)
        fields = {name: copy.copy(value) for name, value in vars(self.vocabulary).items()}
        other.vocabulary = Vocabulary(**fields)
        return other

    def survey(self, texts: Sequence[Tokens], definitions: Iterable[Definition] = ()) -> None:
        """Learns from these texts, these definitions, and every definition that they may use."""
        vocabulary = self.vocabulary
        pending = [*texts]
        for definition in definitions:
            self._include(definition, pending)
        reached: set[str] = set()
        for tokens in pending:
            self.code = self.code or _is_code(tokens)
            for word in _survey(tokens, vocabulary):
                if word not in reached:
                    reached.add(word)
                    for definition in self._by_word.get(word, ()):
                        self._include(definition, pending)
        _survey_implicit_sums(pending, vocabulary)
        if vocabulary.claim:
            is_value = "d" in vocabulary.names or "d" in vocabulary.values
            vocabulary.differentials = not is_value or any(map(_has_differential, pending))

    def _include(self, definition: Definition, pending: list[Tokens]) -> None:
        if definition not in self.surveyed:
            self.surveyed[definition] = None
            if not definition.alias:
                pending.append(definition.body)

    def parse(self, tokens: Tokens, code: bool = True) -> Tree:
        """In a NumPy problem, a side that cannot be Python keeps its mathematical meaning."""
        is_code = (
            code and self.code and not self.vocabulary.printed and (_is_code(tokens) or not _is_maths(tokens))
        )
        return parse(tokens, self.vocabulary, is_code)

    def body(self, definition: Definition) -> Tree:
        if definition not in self.bodies:
            body = self.parse(definition.body)
            for repeat in definition.repeats:
                if _outline(self.parse(repeat.body)) != _outline(body):
                    message = f"{definition.name.text} is defined twice; give each value its own name"
                    raise error(message, repeat.head, (definition.head, "first here"))
            self.bodies[definition] = body
        return self.bodies[definition]


def _outline(tree: Tree) -> list[object]:
    """What two spellings of one expression have in common."""
    outline: list[object] = []
    for part in postorder([tree]):
        detail = part.data
        if part.op in ("name", "user"):
            detail = detail.key if part.op == "name" else detail[1]
        elif part.op == "run":
            detail = list(detail)
        elif part.op == "sum":
            detail = [detail.letter, *(bound and bound.quote for bound in detail[1:])]
        elif part.op == "index":
            detail = part.quote
        elif part.op in ("^", ".^"):
            detail = None
        outline.append((part.op, len(part.args), detail))
    return outline


def _first_word(text: str) -> str:
    return re.split("[_^]", text)[0]


def _is_code(tokens: Tokens) -> bool:
    for at, token in enumerate(tokens[:-1]):
        following = tokens[at + 1]
        if token.kind == "@" or (following.kind == "=" and token.text in ("axis", "dim", "keepdims")):
            return True
        if token.kind == "." and at and following.kind == "word" and not following.spaced:
            is_call = at + 2 < len(tokens) and tokens[at + 2].kind in ("(", "_")
            is_method = is_function(following.text) or following.text in CODE_FORMS
            owner = tokens[at - 1].text
            if (
                owner in LIBRARIES
                or following.text == "shape"
                or (is_call and (is_method or owner in MODULES))
            ):
                return True
    return False


def _is_maths(tokens: Tokens) -> bool:
    for before, token in pairwise(tokens):
        is_product = before.kind in OPERAND_ENDS and token.kind in NAMES and before.text != "np"
        if is_product or token.kind in ("'", "top", "||(", "⊗") or (before.kind == "^" and token.text == "T"):
            return True
        if token.kind in (".*", "./", ".^") and before.kind != "number":
            return True
    return False


def _has_differential(tokens: Tokens) -> bool:
    pairs = pairwise(tokens)
    return any(token.text == "d" and after.kind == "(" and not after.spaced for token, after in pairs)


def _survey(tokens: Tokens, vocabulary: Vocabulary) -> Iterator[str]:
    """Notes which words are values and which letters are indices. Yields the words that may be defined."""
    count = len(tokens)
    for at, token in enumerate(tokens):
        kind = token.kind
        if kind == "_" and at + 1 < count:
            script = _script(tokens, at)
            if at and _binds(tokens, at, script):
                vocabulary.indices |= _bound_letters(script)
            else:
                vocabulary.subscripts |= {item.text for item in script if item.kind == "word"}
        elif kind == "^" and [item.text for item in tokens[at + 1 : at + 4]] == ["(", "1", ")"]:
            vocabulary.layers = True
        elif kind in NAMES:
            names = _pieces(token, vocabulary)
            is_script = at > 0 and (
                tokens[at - 1].kind == "_" or (len(names[0]) == 1 and _is_mark(tokens, at))
            )
            vocabulary.values.update(names[is_script or names[0] == "d" : -1])
            if (len(names) > 1 or not is_script) and _is_value(names[-1], tokens, at):
                vocabulary.values.add(names[-1])
            for name in (token.text, token.text[1:], *names):
                yield _first_word(name).rstrip("0123456789")
            if is_script and len(token.text) > 1:
                yield from (name.rstrip("0123456789") for name in _pieces(token.after(1), vocabulary))


def _script(tokens: Tokens, at: int) -> Tokens:
    first = tokens[at + 1]
    return tokens[at + 2 : at + 1 + first.partner] if 0 < first.partner < 40 else [first]


def _is_mark(tokens: Tokens, at: int) -> bool:
    """Whether this may be the `t` of a transpose or the `l` of a layer."""
    before = tokens[at - 1 - (at > 1 and tokens[at - 1].kind in ("{", "(", "["))]
    return before.kind in ("^", "{") and tokens[at].text[0] in "tlL"


def _pieces(token: Token, vocabulary: Vocabulary) -> list[str]:
    word, names = token.text, []
    while word and token.kind == "word" and len(word) > 1:
        names.append(vocabulary.first_name(word))
        word = word[len(names[-1]) :].lstrip("0123456789")
    return [*names, word] if word else names


def _is_value(word: str, tokens: Tokens, at: int) -> bool:
    """Whether a word is used as a symbol: not as a function, as the base of `e^x`, or as the `d` of `dX`."""
    ahead = [token.text if token.kind in NAMES else token.kind for token in tokens[at + 1 : at + 5]] + [
        "",
        "",
    ]
    if word == "e":
        is_power = ahead[0] in ("^", "**", ".^") and not {"T", "top"} & {
            ahead[1][:1],
            ahead[1],
            ahead[2] * (ahead[1] == "{"),
        }
        return not is_power and ahead[0] != "_" and not (at and tokens[at - 1].kind == ".")
    if word == "d":
        following = tokens[at + 1].kind if at + 1 < len(tokens) else ""
        is_order = following == "^" and "2" in [token.text for token in tokens[at + 2 : at + 4]]
        return not (following in OPERAND_STARTS or following in ("/", "}", "_") or is_order)
    at += 1
    if ahead[0] == "_" and at + 1 < len(tokens):
        at += tokens[at + 1].partner + 2
    if at + 2 < len(tokens) and tokens[at].kind == "^" and "'" in (tokens[at + 1].kind, tokens[at + 2].kind):
        at += tokens[at + 1].partner + 2
    while at < len(tokens) and tokens[at].kind in ("'", "."):
        at += 1
    return at >= len(tokens) or tokens[at].kind != "("


def _binds(tokens: Tokens, at: int, script: Tokens) -> bool:
    """Whether the subscript at this position is that of a sum. `Σ_i` is one if `i` is used after it."""
    owner = tokens[at - 1]
    if owner.kind == "}" or (at > 2 and tokens[at - 2].kind == "^"):
        before = [token for token in tokens[max(at - 12, 0) : at] if token.kind in ("sum", "^")]
        return len(before) > 1 and before[-2].kind == "sum" and any(token.kind == "=" for token in script)
    if owner.text != "Sigma":
        return owner.kind == "sum" or owner.text in ("sum", "Sum")
    end = at + tokens[at + 1].partner + 2
    letters = _bound_letters(script)
    is_operator = end < len(tokens) and (tokens[end].kind in OPERAND_STARTS or tokens[end].kind == "=")
    is_factor = at > 1 and (tokens[at - 2].kind in ("'", "top") or tokens[at - 2].text == "T")
    is_factor = is_factor or (at > 2 and tokens[at - 2].kind == "}" and tokens[at - 3].text in ("T", "\\top"))
    is_index = (
        bool(letters)
        and letters <= INDEX_LETTERS | {"n", "t"}
        and any(token.kind in ("_", "^") for token in tokens[end : end + 40])
    )
    if any(token.kind == "=" for token in script) or (is_operator and is_index and not is_factor):
        owner.side = "sum"
    return owner.side == "sum"


def _bound_letters(script: Tokens) -> set[str]:
    if len(script) == 1 and script[0].kind == "word" and script[0].text not in ("ij", "ijk", "jk"):
        return {script[0].text[0]}
    letters: set[str] = set()
    for at, token in enumerate(script):
        if token.kind in NAMES and (not at or script[at - 1].kind == ","):
            letters |= set(token.text) if token.kind == "word" else {token.text}
    return letters


def _survey_implicit_sums(texts: list[Tokens], vocabulary: Vocabulary) -> None:
    """A sum that names no index runs over the usual letters, where no other sum binds them."""
    used = {word[0] for word in vocabulary.subscripts if len(word) <= 2} | {
        word[1] for word in vocabulary.subscripts if word in ("ij", "ji", "jk", "ik")
    }
    used |= {"i"} if any(_has_superscript_i(tokens) for tokens in texts) else set()
    letters = used & {"i", "j", "k"} - vocabulary.indices
    if not letters or vocabulary.printed:
        return
    for tokens in texts:
        for token, following in pairwise(tokens):
            is_sigma = token.source.text[token.start] == "Σ" and "Sigma" not in vocabulary.stems
            is_sigma = is_sigma and following.kind in OPERAND_STARTS and not vocabulary.indices
            is_word = token.text == "sum" and following.kind == "(" and not vocabulary.indices
            if (token.kind == "sum" and following.kind != "_") or is_sigma or (is_word and "i" in letters):
                vocabulary.implicit |= letters
                vocabulary.sigma_sums |= is_sigma
    vocabulary.indices |= vocabulary.implicit


def _has_superscript_i(tokens: Tokens) -> bool:
    return any(
        token.text == "i" and tokens[at - 1].kind == "(" and tokens[at - 2].kind in ("^", "{")
        for at, token in enumerate(tokens)
        if at > 1
    )
