"""One script for Godot 4. It keeps to what Godot 3 reads in the same way."""

from typing import ClassVar

from jaxai.export.form.expressions import BUFFER, INT, MASK, MEMORY, NOTHING, VALUES
from jaxai.export.form.program import INPUTS, LEGAL, THE_MEMORY, Enumeration, Function, Statement
from jaxai.export.languages.printer import Lines, Printer

_F32 = """
# A number rounded to 32 bits, as it was when the agent was made.
func f32(x: float) -> float:
\treturn Vector2(x, 0.0).x
"""


class GDScript(Printer):
    """An instance holds the arrays that a decision works in."""

    indent, comment_mark, braces = "\t", "#", False
    words: ClassVar = Printer.words | {
        **{"and": "and", "or": "or", "not": "not {}", "choice": "{1} if {0} else {2}"},
        **{"nan": "NAN", "inf": "INF", "to int": "int({})", "to float": "float({})"},
        "isnan": "is_nan({all})",
    }
    statements: ClassVar = {
        **dict.fromkeys(("let", "const"), "var {0}: {type} = {1}"),
        **{"assign": "{0} {sign}= {1}", "do": "{0}", "return": "return {0}", "while": "while {0}"},
        **{"if": "if {0}", "elif": "elif {0}", "else": "else", "for": "for {0} in range({1}, {2})"},
    }

    def type(self, type: str) -> str:
        types = {VALUES: "Array", BUFFER: "Array", MEMORY: "Memory", NOTHING: "void"}
        return types.get(type, type)

    def statement(self, statement: Statement) -> str:
        line = super().statement(statement)
        return line.replace("range(0, ", "range(", 1) if statement.kind == "for" else line

    def signature(self, function: Function) -> str:
        # A mask has no type, so that it may be null.
        each = (
            p.parts[0] + f": {self.type(p.type)}" * (p.type != MASK) for p in function.parameters
        )
        name = f"{function.name}_on_arrays" if function.public else function.name
        return f"func {name}({', '.join(each)}) -> {self.type(function.returns)}"

    def example(self, entry: Function) -> Lines:
        program = self.program
        yield f'const Agent = preload("res://{program.file or program.name + ".gd"}")'
        yield "var agent = Agent.new()"
        yield from ["var memory = Agent.Memory.new()"] * (THE_MEMORY in entry.parameters)
        names = program.inputs.names
        yield f"var inputs = [{', '.join(names[:4])}{', ...' * (len(names) > 4)}]"
        yield from ["var outputs = []  # it is filled in"] * bool(program.outputs)
        arguments = ", ".join(p.parts[0] for p in entry.parameters if p != LEGAL)
        call = f"agent.{entry.name}({arguments})"
        yield call if program.outputs else f"var action = {call}  # or with `legal` last"

    def file(self) -> Lines:
        program = self.program
        yield from self.header("One instance serves any number of characters, on one thread.")
        for enumeration in program.enumerations:
            yield from self._enumeration(enumeration)
        for table in program.tables:
            yield from ("", *self.comments(table.comment))
            yield f"const {self.expression(table.constant)} = ["
            yield from (*self.indented(self.rows(table)), "]")
        if program.memory:
            yield from ("", *self.comments("What one character remembers between decisions."))
            yield from self.headed("class Memory", self._memory())
        arrays = [("input_buffer", len(program.inputs)), *self.scratch()]
        yield from ("", *(f"var {name}: Array = []" for name, _ in arrays), "")
        yield from self.headed("func _init()", (f"{name}.resize({size})" for name, size in arrays))
        for entry in program.entries:
            yield from self._rounding(entry)
        for function in [*reversed(program.functions), *program.routines]:
            yield from self.function(function)
        yield from _F32.splitlines()

    def _enumeration(self, one: Enumeration) -> Lines:
        members = (self.noted(f"{self.expression(member)},", note) for member, note in one.members)
        yield from ("", *self.comments(one.comment), "enum {", *self.indented(members))
        yield from (f"\t{one.name.upper()}_COUNT,", "}")
        if one.shown:
            yield f"const {one.name.upper()}_NAMES = [{', '.join(map(_string, one.names))}]"

    def _memory(self) -> Lines:
        sizes, starts = list[str](), list[str]()
        for one in self.program.memory:
            own, start = one.field.parts[0], self.expression(one.start)
            yield self.noted(
                f"var {own}: {'Array = []' if one.size else one.start.type}", one.comment
            )
            sizes += [f"{own}.resize({one.size})"] * bool(one.size)
            each = self.headed(f"for i in range({one.size})", [f"{own}[i] = {start}"])
            starts += each if one.size else [f"{own} = {start}"]
        yield from ("", *self.headed("func _init()", [*sizes, "reset()"]))
        yield from ("", *self.headed("func reset() -> void", starts))

    def _rounding(self, entry: Function) -> Lines:
        value = "float(inputs[i])" if self.program.precise else "f32(inputs[i])"
        body = [*self.headed("for i in range(INPUT_COUNT)", [f"input_buffer[i] = {value}"])]
        body += ["outputs.resize(OUTPUT_COUNT)"] * bool(self.program.outputs)
        arguments = ", ".join(
            "input_buffer" if p == INPUTS else p.parts[0] for p in entry.parameters
        )
        body.append(f"{'return ' * (entry.returns == INT)}{entry.name}_on_arrays({arguments})")
        head = self.signature(entry).replace("_on_arrays", "").replace("legal)", "legal = null)")
        yield from ("", *self.comments(entry.comment), *self.headed(head, body))


def _string(text: str) -> str:
    def escaped(c: str) -> str:
        plain = c.isprintable() or ord(c) > 0xFFFF
        return f"\\{c}" if c in '"\\' else c if plain else f"\\u{ord(c):04x}"

    return f'"{"".join(map(escaped, text))}"'
