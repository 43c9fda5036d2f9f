"""A whole generated module: its docstring, imports, functions and helpers."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matgrad.codegen.body import Body
from matgrad.codegen.helpers import helper_sources
from matgrad.codegen.identifiers import Names
from matgrad.codegen.layout import INDENT, docstring, wrapped
from matgrad.codegen.libraries import LIBRARIES, Library
from matgrad.errors import MatgradError
from matgrad.expr import build
from matgrad.expr import operations as ops
from matgrad.expr.nodes import Node, Symbol
from matgrad.expr.walk import is_named, postorder
from matgrad.numeric.inputs import describe_input, function_names, result_indices
from matgrad.numeric.program import Result, plan


@dataclass(frozen=True)
class Job:
    """The formulas of one module. `hvp` is the Hessian's product with the symbol `direction`.

    The `picked` indices are the last of the inputs, and may be left out of a call.
    """

    title: str
    inputs: Sequence[str]
    symbols: Sequence[Symbol]
    variables: Sequence[Node]
    value: Node
    gradients: Sequence[Node]
    hessian: Node | None = None
    hvp: Node | None = None
    direction: Symbol | None = None
    picked: Sequence[str] = ()


def module(library: str, job: Job) -> str:
    """The source of a module for `numpy`, `torch` or `jax`."""
    if library not in LIBRARIES:
        raise MatgradError(f"there is no code for {library!r}: choose from {', '.join(LIBRARIES)}")
    return _Writer(LIBRARIES[library], job).source()


class _Writer:
    def __init__(self, library: Library, job: Job) -> None:
        self.library, self.job = library, job
        names = Names()
        directions = [job.direction] if job.direction else []
        self.parameters = {name: names.claim(name) for name in [*job.inputs, *(d.name for d in directions)]}
        by_name = {symbol.name: symbol for symbol in job.symbols}
        self.symbols = [by_name[name] for name in job.inputs if name in by_name]
        self.called: dict[str, None] = {}

    def source(self) -> str:
        job = self.job
        functions = [
            self._function("value", [job.value], []),
            self._function("grad", [], job.gradients),
            self._function("value_and_grad", [job.value], job.gradients),
        ]
        if job.hessian is not None:
            functions.append(self._function("hess", [], [job.hessian]))
        if job.hvp is not None:
            functions.append(self._function("hvp", [], [job.hvp], job.direction))
        code = "\n\n".join([*functions, *helper_sources(self.called, self.library)])
        needed = [line for word, line in self.library.imports.items() if re.search(rf"\b{word}\.", code)]
        imports = "\n\n" + "\n".join(needed) if needed else ""
        return f"{docstring(self._paragraphs())}{imports}\n\n\n{code}"

    def _function(
        self, name: str, values: Sequence[Node], derivatives: Sequence[Node], direction: Symbol | None = None
    ) -> str:
        inputs = list(self.job.inputs)
        if direction:
            variables = [node for node in postorder(self.job.variables, is_named) if node.op is ops.symbol]
            inputs.insert(len(variables), direction.name)
        parameters = {name: self.parameters[name] for name in inputs}
        symbols = [*self.symbols, *([direction] if direction else [])]
        targets = [build.derivative(self.job.value, variable) for variable in self.job.variables]
        program = plan(
            self.library.can_call,
            [Result.of(value, result_indices(value)) for value in values],
            [
                Result.of(graph, result_indices(target))
                for graph, target in zip(derivatives, targets or derivatives, strict=False)
            ],
            picked=self.job.picked,
        )
        body = Body(program, self.library, parameters, symbols)
        gradients = [f"grad_{variable.name}" for variable in self.job.variables]
        groups = [["f"] * len(values), gradients if len(derivatives) > 1 else ["g"] * len(derivatives)]
        lines = body.lines([group for group in groups if group])
        self.called |= body.functions
        signature = ", ".join(own + "=None" * (key in self.job.picked) for key, own in parameters.items())
        return "\n".join([*wrapped(f"def {name}({signature}):"), *lines, ""])

    def _paragraphs(self) -> list[str]:
        job = self.job
        title = "\n".join(INDENT + line for line in job.title.strip().splitlines())
        by = ", ".join(variable.name for variable in job.variables)
        rows = self._descriptions()
        width = max(map(len, rows), default=0)
        table = "\n".join(f"{INDENT}{name:{width}}  {text}" for name, text in rows.items())
        notes = [f"`grad` returns a tuple, in the order {by}."] * (len(job.gradients) > 1)
        if job.hvp is not None and job.direction:
            notes.append(
                f"`hvp` is the Hessian times {self.parameters[job.direction.name]}, without forming it."
            )
        return [
            f"Derivatives by {by}, generated by matgrad from",
            title,
            *([f"The inputs are {self.library.arrays}:", table] if rows else []),
            *(["\n".join(notes)] if notes else []),
        ]

    def _descriptions(self) -> Mapping[str, str]:
        job = self.job
        roots = [root for root in (job.value, *job.gradients, job.hessian, job.hvp) if root is not None]
        known = dict.fromkeys(function_names(roots), "a function that acts on each entry")
        known |= dict.fromkeys(job.picked, "an index from 0; without it, results have an axis for it")
        for symbol in self.symbols:
            properties = [] if symbol.is_label else sorted(symbol.properties)
            known[symbol.name] = ", ".join([describe_input(symbol), *properties])
        return {self.parameters[name]: known.get(name, "a size") for name in job.inputs}
