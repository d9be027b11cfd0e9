"""One header in C99, which is also C++."""

from typing import ClassVar

from jaxai.export.form.expressions import BUFFER, MASK, MEMORY, NOTHING, VALUES
from jaxai.export.form.program import LEGAL, THE_MEMORY, Enumeration, Function, expressions_in
from jaxai.export.languages.printer import CompiledPrinter, Lines, Printer


class C(CompiledPrinter):
    """Every name starts with the program's, so that a game can include several headers."""

    words: ClassVar = Printer.words | {
        **{"nan": "NAN", "inf": "INFINITY", "None": "NULL", "field": "{1}->{0}"},
        **{"to int": "(int){}", "to float": "({real}){}"},
    }
    statements: ClassVar = Printer.statements | {
        "const": "const {type} {0} = {1};",
        "scratch": "{real} {0}[{1}];",
    }

    def name(self, kind: str, name: str) -> str:
        whole = f"{self.program.name}_{name}" if kind in ("constant", "call") else name
        return super().name(kind, whole)

    def type(self, type: str) -> str:
        arrays = {VALUES: f"const {self.real} *", BUFFER: f"{self.real} *", MASK: "const bool *"}
        others = {MEMORY: f"{self.name('call', 'memory')} *", NOTHING: "void"}
        return (arrays | others).get(type) or super().type(type)

    def math(self, name: str) -> str:
        ending = "f" * (name != "isnan" and not self.program.precise)
        return f"{'fabs' if name == 'abs' else name}{ending}({{all}})"

    def signature(self, function: Function) -> str:
        each = (f"{self.type(p.type)} {self.expression(p)}" for p in function.parameters)
        listed = ", ".join(each).replace("* ", "*") or "void"
        name = self.name("call", function.name)
        return f"static inline {self.type(function.returns)} {name}({listed})"

    def example(self, entry: Function) -> Lines:
        program, first = self.program, self.program.enumerations[0].members[:1]
        if THE_MEMORY in entry.parameters:
            yield f"{program.name}_memory memory;"
            yield f"{program.name}_reset(&memory);"
        sizes = f"inputs[{self.name('constant', 'input_count')}]"
        sizes += f", outputs[{self.name('constant', 'output_count')}]" * bool(program.outputs)
        yield f"{self.real} {sizes};"
        yield from (f"inputs[{self.expression(one)}] = ...;  // and so on" for one, _ in first)
        given = {THE_MEMORY: "&memory", LEGAL: "NULL /* or legal */"}
        arguments = ", ".join(given.get(p) or self.expression(p) for p in entry.parameters)
        yield f"{'int action = ' * (not program.outputs)}{program.name}_{entry.name}({arguments});"

    def file(self) -> Lines:
        program, guard = self.program, f"JAXAI_{self.program.name}_H"
        yield from self.header("Link with -lm, and don't compile with -ffast-math.")
        yield from (f"#ifndef {guard}", f"#define {guard}", "")
        yield from (f"#include <{name}.h>" for name in ("math", "stdbool", "stddef"))
        for enumeration in program.enumerations:
            yield from self._enumeration(enumeration)
        yield from self._memory() if program.memory else ()
        for routine in program.routines:
            yield from self.function(routine)
        for table in program.tables:
            yield from ("", *self.comments(table.comment))
            head = f"static const {self.real} {self.expression(table.constant)}[] ="
            yield from self.headed(head, self.rows(table), end=";")
        for function in program.functions:
            used = {one for one in expressions_in(function.body) if one.operator == "variable"}
            unused = [f"(void){p.parts[0]};" for p in function.parameters if p not in used]
            yield from self.function(function, unused)
        yield from ("", "#endif")

    def _enumeration(self, one: Enumeration) -> Lines:
        count = self.name("constant", f"{one.name}_count")
        members = [self.noted(f"{self.expression(member)},", note) for member, note in one.members]
        yield from ("", *self.comments(one.comment))
        yield from self.headed("enum", [*members, count], end=";")
        if one.shown:
            head = f"static inline const char *{self.name('call', one.name)}_name(int number)"
            names = [f"{_string(name)}," for name in one.names]
            body = [*self.headed("static const char *const names[] =", names, end=";")]
            yield from ("", *self.headed(head, [*body, "return names[number];"]))

    def _memory(self) -> Lines:
        name, fields, starts = self.name("call", "memory"), [], []
        for one in self.program.memory:
            own, start = one.field.parts[0], self.expression(one.start)
            size = f"[{one.size}]" * bool(one.size)
            fields.append(self.noted(f"{self.type(one.start.type)} {own}{size};", one.comment))
            loop = f"for (int i = 0; i < {one.size}; i++) memory->{own}[i]"
            starts.append(f"{loop if one.size else f'memory->{own}'} = {start};")
        yield from ("", *self.comments("What one character remembers between decisions."))
        yield from self.headed("typedef struct", fields, end=f" {name};")
        yield from ("", *self.comments("Call this before a character's first decision."))
        yield from self.headed(
            f"static inline void {self.program.name}_reset({name} *memory)", starts
        )


def _string(text: str) -> str:
    plain = (chr(byte) for byte in text.encode(errors="replace"))
    safe = (c if " " <= c <= "~" and c not in '"\\?' else f"\\{ord(c):03o}" for c in plain)
    return f'"{"".join(safe)}"'
