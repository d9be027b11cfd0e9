"""Identifiers from users' names, which are safe in every language and in any letter case."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

_MOST_LENGTH = 48

# Keywords, and the macros and built-in functions that a variable of the same name would break.
_C = """alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t
char16_t char32_t class co_await co_return co_yield compl complex concept const const_cast consteval
constexpr constinit continue decltype default delete do double dynamic_cast else enum errno explicit
export extern false far float for friend goto i386 if imaginary inline int linux long
math_errhandling mutable namespace near new noexcept not not_eq nullptr operator or or_eq pascal
private protected public register reinterpret_cast requires restrict return short signed sizeof
small static static_assert static_cast stderr stdin stdout struct sun switch template this
thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using
virtual void volatile wchar_t while xor xor_eq acosf asinf atanf atan2f ceilf cosf coshf expf fabs
fabsf floorf fmodf logf powf sinf sinhf sqrtf tanf tanhf"""
_CSHARP = """abstract as base byte checked decimal delegate equals event finalize finally fixed
foreach get_hash_code get_type implicit in interface internal is lock math memberwise_clone null
object out override params readonly ref reference_equals sbyte sealed stackalloc string system
to_string uint ulong unchecked unsafe ushort"""
_JAVASCRIPT = """arguments async await constructor debugger eval extends function implements import
infinity instanceof let package super undefined var with yield"""
_GDSCRIPT = """abs acos asin atan atan2 bytes2var call callv cartesian2polar ceil class_name color8
colorn connect convert cos cosh db2linear decimals dectime deep_equal deg2rad dict2inst disconnect
ease elif emit_signal exp floor fmod fposmod free func funcref get get_stack hash inf init_ref
inst2dict instance_from_id inverse_lerp is_equal_approx is_inf is_instance_valid is_nan
is_zero_approx len lerp lerp_angle linear2db load log master mastersync match max min move_toward
nan nearest_po2 notification onready ord parse_json pass pi polar2cartesian posmod pow preload
print print_debug print_stack printerr printraw prints printt puppet puppetsync push_error
push_warning rad2deg rand_range rand_seed randf randi randomize range range_lerp reference remote
remotesync round script seed self set setget sign signal sin sinh slave smoothstep sqrt
step_decimals stepify str str2var sync tan tanh tau to_json tool tr trait type_exists unreference
validate_json var2bytes var2str weakref when wrapf wrapi"""
_OURS = """act act_on_arrays chances evaluate evaluate_on_arrays f32 i input_buffer inputs legal
memory output_buffer outputs previous read_input reset update update_on_arrays watched"""

_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus", "ß": "ss", "ı": "i"}  # noqa: RUF001


def _key(words: str) -> str:
    """Names with one key could become the same when their case is changed."""
    return words.replace("_", "").lower()


_RESERVED = frozenset(map(_key, f"{_C} {_CSHARP} {_JAVASCRIPT} {_GDSCRIPT} {_OURS}".split()))


def words_of(text: str, otherwise: str = "unnamed") -> str:
    """Return a name as lower-case ASCII words with underscores between them."""
    for sign, word in _SIGNS.items():
        text = text.replace(sign, word if sign.isalpha() else f" {word} ")
    text = text.replace("'", "")
    text = re.sub(r"(?<!\w)-(?=\.?\d)", " minus ", unicodedata.normalize("NFKD", text))
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text.encode("ascii", "ignore").decode())
    words = "_".join(re.findall("[a-z0-9]+", text.lower()))
    return words[:_MOST_LENGTH].rstrip("_") or otherwise


def is_reserved(words: str, also: Iterable[str] = ()) -> bool:
    """Return whether some language, or the generated code, has its own use for a name."""
    return _key(words) in _RESERVED or _key(words) in map(_key, also)


class Names:
    """Gives out identifiers that differ from each other, and from those of an outer scope."""

    def __init__(self, taken: Iterable[str] = (), outer: "Names | None" = None) -> None:
        self._own, self._outer = set(map(_key, taken)), outer
        self._inner: set[str] = set()
        self._numbers: dict[str, itertools.count[int]] = {}

    def take(self, *texts: str) -> str:
        """Return a new identifier made of some names."""
        words = "_".join(map(words_of, texts))
        if words[0].isdigit() or is_reserved(words):
            words = f"the_{words}"
        name, numbers = words, self._numbers.setdefault(_key(words), itertools.count(2))
        while self._is_taken(_key(name)):
            name = f"{words}_{next(numbers)}"
        self._own.add(_key(name))
        if self._outer:
            self._outer._inner.add(_key(name))
        return name

    def _is_taken(self, key: str) -> bool:
        outside = self._outer is not None and key in self._outer._own
        return outside or key in self._own or key in self._inner or key in _RESERVED


def pascal_case(name: str) -> str:
    """Return `go_home` as `GoHome`."""
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def camel_case(name: str) -> str:
    """Return `go_home` as `goHome`."""
    return name[0] + pascal_case(name)[1:]
