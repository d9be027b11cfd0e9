"""The general functions that exported code calls. `form.from_python` says how they are written."""

import inspect

from jaxai.export.routines import choosing, defuzzifiers, memberships, networks, numbers, trees

BY_NAME = {
    name: routine
    for module in (choosing, defuzzifiers, memberships, networks, numbers, trees)
    for name, routine in inspect.getmembers(module, inspect.isfunction)
    if routine.__module__ == module.__name__ and routine is not numbers.single
}
