"""One class in C# 4, which needs nothing but `System.Math`."""

import json
from typing import ClassVar

from jaxai.export.form.expressions import BUFFER, MASK, MEMORY, NOTHING, VALUES
from jaxai.export.form.names import camel_case, pascal_case
from jaxai.export.form.program import LEGAL, THE_MEMORY, Enumeration, Function
from jaxai.export.languages.printer import CompiledPrinter, Lines, Printer

_MATH = {"ceil": "Ceiling"}


class CSharp(CompiledPrinter):
    """An instance holds the arrays that a decision works in."""

    words: ClassVar = Printer.words | {
        **{"nan": "float.NaN", "inf": "float.PositiveInfinity"},
        **{"to int": "(int){}", "to float": "({real}){}"},
    }

    @property
    def class_name(self) -> str:
        """What the class is called."""
        return pascal_case(self.program.name)

    def name(self, kind: str, name: str) -> str:
        cases = {"variable": camel_case, "constant": str.upper}
        return cases.get(kind, pascal_case)(name)

    def type(self, type: str) -> str:
        arrays = {VALUES: f"{self.real}[]", BUFFER: f"{self.real}[]", MASK: "bool[]"}
        return (arrays | {MEMORY: "Memory", NOTHING: "void"}).get(type) or super().type(type)

    def math(self, name: str) -> str:
        if name in ("isnan", "fmod"):
            return f"{self.real}.IsNaN({{all}})" if name == "isnan" else "({0} % {1})"
        cast = "(float)" * (name != "abs" and not self.program.precise)
        return f"{cast}System.Math.{_MATH.get(name, name.capitalize())}({{all}})"

    def signature(self, function: Function) -> str:
        listed = ", ".join(
            f"{self.type(p.type)} {self.expression(p)}"
            + " = null" * (function.public and p == LEGAL)
            for p in function.parameters
        )
        shared = any(function is routine for routine in self.program.routines)
        kind = "public" if function.public else "private static" if shared else "private"
        return f"{kind} {self.type(function.returns)} {pascal_case(function.name)}({listed})"

    def example(self, entry: Function) -> Lines:
        program, own = self.program, self.class_name
        yield f"var agent = new {own}();"
        if THE_MEMORY in entry.parameters:
            yield f"var memory = new {own}.Memory();"
        for array in ["input", "output"][: 1 + bool(program.outputs)]:
            yield f"var {array}s = new {self.real}[{own}.{array.upper()}_COUNT];"
        for one, _ in program.enumerations[0].members[:1]:
            yield f"inputs[{own}.{self.expression(one)}] = ...;  // and so on"
        arguments = ", ".join(self.expression(p) for p in entry.parameters if p != LEGAL)
        call = f"agent.{pascal_case(entry.name)}({arguments}"
        yield f"{call});" if program.outputs else f"int action = {call} /* , legal */);"

    def file(self) -> Lines:
        yield from self.header("One instance serves any number of characters, on one thread.")
        yield from self.headed(f"public sealed class {self.class_name}", list(self._members())[1:])

    def _members(self) -> Lines:
        program = self.program
        for enumeration in program.enumerations:
            yield from self._enumeration(enumeration)
        if program.memory:
            yield from ("", *self.comments("What one character remembers between decisions."))
            yield from self.headed("public sealed class Memory", self._memory())
        yield ""
        for name, size in self.scratch():
            yield f"private readonly {self.real}[] {name} = new {self.real}[{size}];"
        for function in [*reversed(program.functions), *program.routines]:
            yield from self.function(function)
        for table in program.tables:
            head = f"private static readonly {self.real}[] {self.expression(table.constant)} ="
            yield from ("", *self.comments(table.comment))
            yield from self.headed(head, self.rows(table), end=";")

    def _enumeration(self, one: Enumeration) -> Lines:
        yield from ("", *self.comments(one.comment))
        for number, (member, note) in enumerate(one.members):
            yield self.noted(f"public const int {self.expression(member)} = {number};", note)
        yield f"public const int {one.name.upper()}_COUNT = {len(one.members)};"
        if one.shown:
            head = f"public static readonly string[] {one.name.upper()}_NAMES ="
            yield from self.headed(head, (f"{json.dumps(name)}," for name in one.names), end=";")

    def _memory(self) -> Lines:
        starts = []
        for one in self.program.memory:
            own, type = pascal_case(one.field.parts[0]), self.type(one.start.type)
            array = f"readonly {type}[] {own} = new {type}[{one.size}]"
            yield self.noted(f"public {array if one.size else f'{type} {own}'};", one.comment)
            loop = f"for (int i = 0; i < {one.size}; i++) {own}[i]"
            starts.append(f"{loop if one.size else own} = {self.expression(one.start)};")
        yield from ("", *self.headed("public Memory()", ["Reset();"]))
        yield from ("", *self.headed("public void Reset()", starts))
