"""One ES module, whose functions take the inputs by name."""

import json
import re
from typing import Any, ClassVar

from jaxai.core.labels import true_label
from jaxai.export.form.expressions import INT
from jaxai.export.form.names import camel_case
from jaxai.export.form.program import INPUTS, LEGAL, OUTPUTS, THE_MEMORY, Enumeration, Function
from jaxai.export.languages.printer import Lines, Printer

_MOST_SHOWN = 4
_READ_INPUT = """
// One input as a number. A label may be given as text, and null means that the value is missing.
function readInput(inputs, name, labels, yes) {
  const value = inputs[name];
  if (typeof value === "number") return value;
  if (typeof value === "string" && labels) return labels.indexOf(value);
  if (typeof value === "boolean" && !labels) return +value;
  if (typeof value === "boolean" && yes !== undefined) return value ? yes : 1 - yes;
  if (value === null) return NaN;
  throw new TypeError(`Give the input "${name}" a number${labels ? " or a label" : ""}.`);
}
"""


class JavaScript(Printer):
    """It computes in 64 bits, and rounds to 32 where jaxai's comparisons depend on that."""

    indent = "  "
    words: ClassVar = Printer.words | {
        **{"nan": "NaN", "inf": "Infinity", "==": "===", "!=": "!=="},
        **{"to int": "Math.trunc({})", "to float": "{}"},
        **{"isnan": "Number.isNaN({all})", "fmod": "({0} % {1})"},
    }
    statements: ClassVar = Printer.statements | {
        "let": "let {0} = {1};",
        "const": "const {0} = {1};",
        "for": "for (let {0} = {1}; {0} < {2}; {0}++)",
        "watch": "watched[{0}] = {1};",
    }

    def name(self, kind: str, name: str) -> str:
        return name.upper() if kind == "constant" else camel_case(name)

    def math(self, name: str) -> str:
        return self.words.get(name, f"Math.{name}({{all}})")

    def literal(self, value: Any, type: str) -> str:
        return string(value) if isinstance(value, str) else super().literal(value, type)

    def number(self, value: float) -> str:
        return repr(value).removesuffix(".0")

    def signature(self, function: Function) -> str:
        optional = {LEGAL: " = null"} if function.public else {}
        listed = ", ".join(self.expression(p) + optional.get(p, "") for p in function.parameters)
        name = camel_case(f"{function.name}_on_arrays" if function.public else function.name)
        return f"{'export ' * function.public}function {name}({listed})"

    def example(self, entry: Function) -> Lines:
        program, remembers = self.program, THE_MEMORY in entry.parameters
        file = program.file or f"{program.name}.js"
        yield f'import {{ {entry.name}{", Memory" * remembers} }} from "./{file}";'
        yield from ["const memory = new Memory();"] * remembers
        given = {INPUTS: _shown(program.inputs.names, ": ..."), OUTPUTS: "", LEGAL: ""}
        arguments = ", ".join(filter(None, (given.get(p, p.parts[0]) for p in entry.parameters)))
        if program.outputs:
            plain = all(map(_is_plain, program.outputs)) and len(program.outputs) <= _MOST_SHOWN
            target = _shown(program.outputs) if plain else "outputs"
            yield f"const {target} = {entry.name}({arguments});"
        else:
            yield f"const action = {entry.name}({arguments} /* , legal */);  // see ACTION_NAMES"

    def file(self) -> Lines:
        program = self.program
        reuse = ["Pass an object last, and the outputs go there, so that nothing is allocated."]
        yield from self.header(*reuse * bool(program.outputs))
        for enumeration in program.enumerations:
            yield from self._enumeration(enumeration)
        if program.memory:
            yield from ("", *self.comments("What one character remembers between decisions."))
            yield from self.headed("export class Memory", self._memory())
        yield from ("", "const f32 = Math.fround;", *["const watched = {};"] * program.watching)
        arrays = [("inputBuffer", len(program.inputs)), *self.scratch()]
        arrays += [("outputBuffer", len(program.outputs))] * bool(program.outputs)
        yield from (f"const {name} = new Float64Array({size});" for name, size in arrays)
        for entry in program.entries:
            yield from self._by_name(entry)
        for function in [*reversed(program.functions), *program.routines]:
            yield from self.function(function)
        yield from _READ_INPUT.splitlines()
        for table in program.tables:
            yield from ("", *self.comments(table.comment))
            yield f"const {self.expression(table.constant)} = new Float64Array(["
            yield from (*self.indented(self.rows(table)), "]);")

    def _enumeration(self, one: Enumeration) -> Lines:
        yield from ("", *self.comments(one.comment))
        for number, (member, note) in enumerate(one.members):
            yield self.noted(f"export const {self.expression(member)} = {number};", note)
        yield f"export const {one.name.upper()}_NAMES = {string(one.names)};"

    def _memory(self) -> Lines:
        fields, starts = [], []
        for one in self.program.memory:
            own, start = f"this.{camel_case(one.field.parts[0])}", self.expression(one.start)
            first = f"new Float64Array({one.size})" if one.size else "0"
            fields.append(self.noted(f"{own} = {first};", one.comment))
            starts.append(f"{own}.fill({start});" if one.size else f"{own} = {start};")
        yield from self.headed("constructor()", [*fields, "this.reset();"])
        yield from ("", *self.headed("reset()", starts))

    def _by_name(self, entry: Function) -> Lines:
        program, body = self.program, list(self._guards(entry))
        labels = {one.names: f", {one.name.upper()}_NAMES" for one in program.enumerations[1:]}
        for feature, (place, _) in zip(
            program.inputs, program.enumerations[0].members, strict=True
        ):
            given = string(feature.name) + labels.get(feature.labels, "")
            yes = true_label(feature) if feature.labels else None
            value = f"readInput(inputs, {given}{f', {yes}' * (yes is not None)})"
            value = value if feature.name in program.precise else f"f32({value})"
            body.append(f"inputBuffer[{self.expression(place)}] = {value};")
        arrays = {INPUTS: "inputBuffer", OUTPUTS: "outputBuffer"}
        arguments = ", ".join(arrays.get(p, p.parts[0]) for p in entry.parameters)
        body.append(f"{'return ' * (entry.returns == INT)}{entry.name}OnArrays({arguments});")
        for name, (place, _) in zip(program.outputs, program.enumerations[1].members, strict=False):
            key = f".{name}" if _is_plain(name) else f"[{string(name)}]"
            body.append(f"outputs{key} = outputBuffer[{self.expression(place)}];")
        listed = ", ".join(p.parts[0] + " = null" * (p == LEGAL) for p in entry.parameters)
        yield from ("", *self.comments(f"{entry.comment} Values are given by name."))
        body += ["return outputs;"] * bool(program.outputs)
        yield from self.headed(f"export function {entry.name}({listed})", body)

    def _guards(self, entry: Function) -> Lines:
        """`rows.map(act)` passes a number last, which must not pass for a mask."""
        if LEGAL in entry.parameters:
            yield "if (legal !== null && legal.length !== ACTION_NAMES.length) {"
            yield '  throw new TypeError("Give `legal` a truth value for each action.");'
            yield "}"
        else:
            empty = "Object.create(null)" if "__proto__" in self.program.outputs else "{}"
            yield f'if (typeof outputs !== "object") outputs = {empty};'


def string(value: Any) -> str:
    """Return text, or any JSON value, as a literal that is safe within a web page's script."""
    return json.dumps(value).replace("<", "\\u003c")


def _is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII))


def _shown(names: tuple[str, ...], value: str = "") -> str:
    each = [(name if _is_plain(name) else string(name)) + value for name in names[:_MOST_SHOWN]]
    return f"{{ {', '.join(each + ['...'] * (len(names) > _MOST_SHOWN))} }}"
