"""Writes a program as the statements of one Python function."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matgrad.codegen.identifiers import Names
from matgrad.codegen.layout import INDENT, WIDTH, wrapped
from matgrad.codegen.libraries import Library
from matgrad.expr.nodes import Symbol
from matgrad.expr.sizes import ONE, ZERO, Size
from matgrad.numeric.inputs import dims_of, size_sources
from matgrad.numeric.program import Program
from matgrad.numeric.steps import Step

SUM, PRODUCT, UNARY, POWER, ATOM = range(5)
_PRECEDENCE = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "@": PRODUCT, "**": POWER}
# Steps that cost nothing, and are written out wherever they are used.
_FREE = ("input", "literal", "size", "tuple", "list", "slice", "T", "index")
_NEW_ARRAYS = ("np.eye", "np.ones", "np.zeros", "onehot")
# What people call a residual, a layer's input and output, and probabilities.
_LETTERS = {"-": "r", "+": "z", "np.tanh": "h", "relu": "h", "apply": "h", "sigmoid": "p", "softmax": "p"}
# An expression longer than this gives its longest operand a line of its own.
LONGEST_EXPRESSION = WIDTH - 22
LONGEST_NAME = 12


class Code(NamedTuple):
    text: str
    precedence: int = ATOM
    operator: str = ""
    # Whether it may be a Python number at run time.
    plain: bool = False

    def at_least(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"


class Body:
    """`parameters` holds the Python name of each input. `functions` collects the functions called."""

    def __init__(
        self, program: Program, library: Library, parameters: Mapping[str, str], symbols: Sequence[Symbol]
    ) -> None:
        self.program, self.library, self.parameters = program, library, parameters
        self.functions: dict[str, None] = {}
        self._names = Names(parameters.values())
        self._defined = {step: self._names.claim(n) for step, n in program.names.items() if step.args}
        arrays = {symbol.name for symbol in symbols}
        self._sizes = {name: own for name, own in parameters.items() if name not in arrays}
        self._sources = size_sources(symbols, self._sizes)
        self._codes: dict[Step, Code] = {}
        self._preamble: list[str] = []
        self._statements: list[str] = []
        self._like = ""
        # Labels are whole numbers, so they are no model for the dtype of a new tensor.
        self._reals = [symbol for symbol in symbols if not symbol.is_label]

    def lines(self, groups: Sequence[Sequence[str]]) -> list[str]:
        """The statements. `groups` name the results as they are returned, several in a group as a tuple."""
        # Sizes go first, so that they keep their names.
        for step in sorted(self.program.order, key=lambda step: step.op != "size"):
            self._write(step)
        returned = self._returned(groups)
        if len(f"{INDENT}return {returned}") > WIDTH and len(self.program.results) > 1:
            for step, wish in zip(self.program.results, itertools.chain(*groups), strict=True):
                self._assign(step, wish)
            returned = self._returned(groups)
            if len(f"{INDENT}return {returned}") > WIDTH:
                returned = f"({returned})"
        if self._statements and self._statements[-1].startswith(f"{returned} = "):
            returned = self._statements.pop().removeprefix(f"{returned} = ")
        statements = [*self._preamble, *self._statements, f"return {returned}"]
        return [line for statement in statements for line in wrapped(INDENT + statement)]

    def _returned(self, groups: Sequence[Sequence[str]]) -> str:
        texts = (self._tensor(self._codes[step]).text for step in self.program.results)
        parts = [", ".join(itertools.islice(texts, len(group))) for group in groups]
        nested = [len(group) > 1 and len(groups) > 1 for group in groups]
        return ", ".join(f"({part})" if inner else part for part, inner in zip(parts, nested, strict=True))

    def _write(self, step: Step) -> None:
        code = self._code(step)
        is_returned = (step,) == self.program.results
        longest = WIDTH - len(f"{INDENT}return ") if is_returned else LONGEST_EXPRESSION
        while len(code.text) > longest and (operands := self._inline_operands(step)):
            self._assign(max(operands, key=lambda operand: len(self._codes[operand].text)))
            code = self._code(step)
        self._codes[step] = code
        if step in self._defined or (len(self.program.users[step]) > 1 and not self._is_free(step)):
            self._assign(step)

    def _is_free(self, step: Step) -> bool:
        """Whether writing it twice repeats no work."""
        if step.op in ("T", "index"):
            return self._codes[step.args[0]].text.isidentifier() or self._is_free(step.args[0])
        return step.op in _FREE

    def _inline_operands(self, step: Step) -> list[Step]:
        """The operands that would be shorter as a name. A list is broken into lines instead."""
        arrays = [arg for arg in step.args if arg.op not in ("literal", "tuple", "list", "slice")]
        texts = {arg: self._codes[arg].text for arg in arrays if step.op != "list"}
        return [arg for arg, text in texts.items() if len(text) > LONGEST_NAME and not text.isidentifier()]

    def _assign(self, step: Step, wish: str = "") -> None:
        code = self._codes[step]
        if not code.text.isidentifier():
            name = self._defined.pop(step, None) or self._names.temporary(wish or self._description(step))
            self._statements.append(f"{name} = {code.text}")
            self._codes[step] = Code(name, plain=code.plain)

    def _description(self, step: Step) -> str:
        """A name that says what the step is, such as `inv_X` or `A_x`, if a short one does."""
        words = [self._codes[arg].text for arg in step.args]
        if step.op not in ("@", "apply"):
            words.insert(0, step.op.rpartition(".")[2])
        name = "_".join(word.rstrip("_") for word in words)
        return (
            name
            if name.isidentifier() and len(name) <= LONGEST_NAME and len(words) == 2
            else _LETTERS.get(step.op, "")
        )

    def _code(self, step: Step) -> Code:
        args = [self._codes[arg] for arg in step.args]
        plain = all(arg.plain for arg in args)
        texts = [arg.text for arg in args]
        match step.op:
            case "input":
                name = step.data if isinstance(step.data, str) else step.data.name
                return Code(self.parameters[name], plain=step.rank == 0)
            case "literal":
                return Code(self._literal(step.data), UNARY if str(step.data)[0] == "-" else ATOM, plain=True)
            case "size":
                return self._size(step.data)
            case op if op in _PRECEDENCE:
                return _binary(op, *args)._replace(plain=plain)
            case "neg":
                return _negated(args[0])
            case "T":
                return Code(args[0].at_least(ATOM) + ".T")
            case "tuple":
                return Code(f"({', '.join(texts)}{',' * (len(args) == 1)})")
            case "list":
                return Code(f"[{', '.join(self._item(*pair) for pair in zip(step.args, args, strict=True))}]")
            case "slice":
                ends = ["" if text == "None" else text for text in texts]
                return Code((" : " if any(" " in end for end in ends) else ":").join(ends).strip())
            case "index":
                return Code(f"{args[0].at_least(ATOM)}[{', '.join(texts[1:])}]")
            case "reshape":
                return Code(f"{args[0].at_least(ATOM)}.reshape({', '.join(texts[1:])})")
            case "apply":
                return Code(f"{texts[0]}({self._tensor(args[1]).text})")
        return self._call(step, args)

    def _item(self, step: Step, code: Code) -> str:
        """PyTorch stacks tensors, where the others make an array of nested lists."""
        if step.op == "list" and self.library.strict:
            return f"{self.library.function('np.array')}({code.text})"
        return self._tensor(code).text

    def _call(self, step: Step, args: list[Code]) -> Code:
        function = self.library.function(step.op)
        self.functions[function] = None
        if self.library.strict and step.op == "np.array" and (numbers := _numbers(step.args[0])):
            return self._tensor(Code(repr(numbers), plain=True))
        if step.op in _NEW_ARRAYS:
            texts = [*(arg.text for arg in args), *([self._options()] if self.library.strict else [])]
        else:
            # Counts, such as a matrix's power, stay Python numbers.
            counts = step.op in ("np.einsum", "matpow", "dmatpow", "pick")
            texts = [(arg if counts else self._tensor(arg)).text for arg in args]
        for keyword, value in step.data:
            if own := self.library.keywords.get(keyword, keyword):
                texts.append(f"{own}={value}")
        return Code(f"{function}({', '.join(texts)})")

    def _tensor(self, code: Code) -> Code:
        if not (code.plain and self.library.strict):
            return code
        return Code(f"{self.library.prefix}as_tensor({code.text}, {self._options()})")

    def _options(self) -> str:
        """The keywords that give a new tensor the dtype and device of the inputs."""
        if not self._like:
            self._like = self._names.claim("like")
            arrays = [self.parameters[symbol.name] for symbol in self._reals if dims_of(symbol)]
            model = arrays[0] if arrays else self._scalar_model()
            self._preamble.append(f'{self._like} = {{"dtype": {model}.dtype, "device": {model}.device}}')
        return f"**{self._like}"

    def _scalar_model(self) -> str:
        name, double = self._names.claim("model"), "torch.zeros((), dtype=torch.float64)"
        first = self.parameters[self._reals[0].name] if self._reals else "None"
        self._preamble.append(f"{name} = {first} if torch.is_tensor({first}) else {double}")
        return name

    def _literal(self, value: Any) -> str:
        if isinstance(value, str):
            return f'"{value}"'
        if value in (math.pi, math.inf, -math.inf):
            return ("-" if value < 0 else "") + self.library.function(
                "np.pi" if value == math.pi else "np.inf"
            )
        return repr(value).replace("e+", "e")

    def _size(self, size: Size) -> Code:
        total = None
        for monomial, count in size.terms:
            words = [str(abs(count))] * (abs(count) != 1 or not monomial) + [*map(self._size_name, monomial)]
            term = Code(words[0]) if len(words) == 1 else Code(" * ".join(words), PRODUCT, "*")
            if total is not None:
                total = _binary("-" if count < 0 else "+", total, term)
            else:
                total = _negated(term) if count < 0 else term
        return (total or Code("0"))._replace(plain=True)

    def _size_name(self, name: str) -> str:
        if name not in self._sizes:
            symbol, axis, offset, multiple = self._sources[name]
            # A row may come as a 1-D array.
            axis = -1 if symbol.shape[0] is ONE and axis > len(symbol.axes) else axis
            length = Code(f"{self.parameters[symbol.name]}.shape[{axis}]")
            if offset is not ZERO:
                length = _binary("-", length, self._size(offset))
            if multiple is not ONE:
                length = Code(f"{length.at_least(ATOM)} // {self._size(multiple).at_least(ATOM)}")
            self._sizes[name] = self._names.claim(name)
            self._preamble.append(f"{self._sizes[name]} = {length.text}")
        return self._sizes[name]


def _numbers(step: Step) -> Any:
    """Nested lists of finite numbers as Python's own, or None if they hold anything else."""
    if step.op != "list":
        return step.data if step.op == "literal" and math.isfinite(step.data) else None
    items = [_numbers(arg) for arg in step.args]
    return None if None in items else items


def _negated(code: Code) -> Code:
    if code.operator in ("*", "/") and not code.text.startswith("-"):
        return code._replace(text="-" + code.text)
    return Code("-" + code.at_least(POWER), UNARY, plain=code.plain)


def _binary(operator: str, left: Code, right: Code) -> Code:
    precedence = _PRECEDENCE[operator]
    if operator == "**":
        base, exponent = left.at_least(ATOM), right.at_least(ATOM)
        tight = all(side.replace(".", "").replace("_", "").isalnum() for side in (base, exponent))
        return Code(f"{base}**{exponent}" if tight else f"{base} ** {exponent}", precedence, operator)
    # Python needs no brackets where `@` meets `*`, but a reader does.
    mixed = left.precedence == precedence == PRODUCT and (left.operator == "@") != (operator == "@")
    first = f"({left.text})" if mixed else left.at_least(precedence)
    return Code(f"{first} {operator} {right.at_least(precedence + 1)}", precedence, operator)
