"""Repairs arguments that have one clear meaning, guided by the tool's schema alone."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from math import isfinite
from typing import Any

from toolkind.errors import Failure
from toolkind.kinds import bare, meaning
from toolkind.text.encoding import displayable
from toolkind.tools.schema import Schema, types_of

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?")
_PLAIN_TEXT = {"type": "string"}
_MAX_DEPTH = 50
_MAX_BITS = 128


class IgnoredKey(str):
    """The note on a key that was dropped because the schema lacks it."""


def unwrapped(arguments: object, renamed: Mapping[str, str], text_field: str | None = None) -> Mapping[Any, Any]:
    """The arguments as a mapping, under the tool's own names. `renamed` gives the names that the model was shown.

    A freeform tool has one parameter, `text_field`, whose text may come bare.
    """
    for _ in range(2):  # JSON is sometimes encoded twice.
        if isinstance(arguments, str) and (not text_field or arguments.lstrip()[:1] in ("{", '"')):
            try:
                arguments = _parse(arguments) if arguments.strip() else {}
            except ValueError as error:
                if text_field and not re.match(r'\s*\{\s*"', str(arguments)):
                    break  # A script may begin with a string or a block.
                raise Failure("bad_arguments", f"The arguments are not valid JSON: {error}.") from None
    if text_field and isinstance(arguments, str):
        return {text_field: arguments}
    if arguments is None:
        return {}
    if not isinstance(arguments, Mapping):
        raise Failure("bad_arguments", f"The arguments must be a JSON object, not {type(arguments).__name__}.")
    if not renamed:
        return arguments
    own_names = {shown: name for name, shown in renamed.items()}
    return {own_names.get(key, key): value for key, value in arguments.items()}


def repair(
    fields: Mapping[Any, Any], schema: Schema, *, text_field: str | None = None, keep_keys: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """Put the fields into the schema's terms, and give a note on each repair.

    With `keep_keys`, the schema is a host's. Its names may mean anything, so none is taken for a synonym, and unknown
    keys and permitted nulls are left for it to judge.
    """
    repairer = _Repairer(keep_keys)
    if text_field and len(fields) == 1 and text_field not in fields:
        repairer.notes.append(f"took the only field as {text_field}")
        (text,) = fields.values()
        if isinstance(text, list) and len(text) == 2 and text[0] in ("apply_patch", "applypatch"):
            text = text[1]  # Models that learnt the patch tool as a command send its words.
        fields = {text_field: text}
    return repairer.repair_object(fields, schema, "", 0), repairer.notes


def _parse(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _only_match(name: str, candidates: Iterable[Any], key: Callable[[str], str]) -> str | None:
    wanted = key(name)
    matches = [candidate for candidate in candidates if isinstance(candidate, str) and key(candidate) == wanted]
    return matches[0] if len(matches) == 1 else None


def _takes_null(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return bool(schema)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return any(map(_takes_null, options))
    return "null" in (types_of(schema) or ["null"]) and None in schema.get("enum", [schema.get("const")])


class _Repairer:
    def __init__(self, keep_keys: bool) -> None:
        self._keep_keys = keep_keys
        self.notes: list[str] = []

    def repair_object(self, fields: Mapping[Any, Any], schema: Schema, prefix: str, depth: int) -> dict[str, Any]:
        known = schema.get("properties", {})
        is_open = schema.get("additionalProperties", "properties" not in schema) or "patternProperties" in schema
        repaired: dict[str, Any] = {}
        for key, value in fields.items():
            name = key if key in known else self._rename(str(key), known, fields, prefix, bool(is_open))
            if name is None or (value is None and self._null_means_absent(name, schema)):
                continue
            is_plain_text = type(value) is str and value.isascii() and known.get(name) == _PLAIN_TEXT
            if not is_plain_text:  # Most values are, and need no further look.
                value = self._repair(value, known.get(name), prefix + name, depth + 1)
            if name in repaired and repaired[name] != value:
                raise Failure("bad_arguments", f"{prefix}{name} is given twice, under two names and with two values.")
            repaired[name] = value
        return repaired

    def _null_means_absent(self, name: str, schema: Schema) -> bool:
        """Strict mode makes a model send null for each optional property that it would have left out."""
        known = schema.get("properties", {})
        if name not in known or name in schema.get("required", ()):
            return False
        return not (self._keep_keys and _takes_null(known[name]))

    def _rename(self, key: str, known: Schema, fields: Mapping[Any, Any], prefix: str, is_open: bool) -> str | None:
        name = _only_match(key, known, bare)
        if name is None and not self._keep_keys:
            name = _only_match(key, known, meaning)
        if name is not None and fields.get(name) is None:
            self.notes.append(f"read {prefix}{displayable(key)} as {prefix}{name}")
            return name
        if is_open or self._keep_keys:
            return displayable(key)
        self.notes.append(IgnoredKey(f"ignored {prefix}{displayable(key[:80])}"))
        return None

    def _repair(self, value: Any, schema: Any, name: str, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise Failure("bad_arguments", f"{name} is nested more than {_MAX_DEPTH} levels deep.")
        schema = self._branch(value, schema) if isinstance(schema, dict) else {}
        types = types_of(schema)
        if isinstance(value, str) and "string" not in types and ("array" in types or "object" in types):
            value = self._from_json(value, name)
        if types[:1] == ["array"] and value is not None and not isinstance(value, list | tuple):
            self.notes.append(f"read {name} as a list of one")
            value = [value]
        if isinstance(value, list | tuple):
            return [self._repair(item, schema.get("items"), f"{name}.{at}", depth + 1) for at, item in enumerate(value)]
        if isinstance(value, Mapping):
            return self.repair_object(value, schema, name + ".", depth)
        repaired = _scalar(value, schema, types, name)
        if repaired is not value:
            self.notes.append(f"read {name} {value!r} as {repaired!r}")
        return repaired

    def _from_json(self, text: str, name: str) -> Any:
        if text.lstrip()[:1] not in ("[", "{"):
            return text
        try:
            parsed = _parse(text)
        except ValueError:
            return text
        self.notes.append(f"read {name} as JSON")
        return parsed

    @staticmethod
    def _branch(value: Any, schema: Schema) -> Schema:
        """Choose the alternative that a value means: the only one besides null, or the one whose tag it carries."""
        options = schema.get("oneOf") or schema.get("anyOf") or ()
        options = [option for option in options if isinstance(option, dict) and option.get("type") != "null"]
        if len(options) > 1 and isinstance(value, Mapping):
            words = {str(key): item for key, item in value.items() if isinstance(item, str) and len(item) < 80}
            tags = {(bare(key), bare(word)) for key, word in words.items()}
            options = [option for option in options if tags & _tags(option)]
        return options[0] if len(options) == 1 else schema


def _tags(option: Schema) -> set[tuple[str, str]]:
    fields = {key: field for key, field in option.get("properties", {}).items() if isinstance(field, dict)}
    return {(bare(key), bare(str(field["const"]))) for key, field in fields.items() if "const" in field}


def _scalar(value: Any, schema: Schema, types: list[str], name: str) -> Any:
    numeric = "integer" in types or "number" in types
    if isinstance(value, str):
        if displayable(value) is not value:
            raise Failure("bad_arguments", f"{name} holds half of a surrogate pair, which is not text.")
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        if choices and value not in choices:
            return _only_match(value, choices, bare) or value
        if "string" in types:
            return value
        if "boolean" in types:
            return _BOOLEANS.get(value.strip().lower(), value)
        if numeric and _NUMBER.fullmatch(digits := value.strip()):
            return _scalar(float(digits), schema, types, name) if "." in digits else int(digits)
    elif isinstance(value, bool):
        if numeric and "boolean" not in types:
            raise Failure("bad_arguments", f"{name} must be a number, not a boolean.")
    elif isinstance(value, float):
        if not isfinite(value):
            raise Failure("bad_arguments", f"{name} is {value}, which JSON does not have.")
        if value.is_integer() and "integer" in types:
            return _scalar(int(value), schema, types, name)
    elif isinstance(value, int):
        if value.bit_length() > _MAX_BITS:
            raise Failure("bad_arguments", f"{name} is too large a number.")
        if value in (0, 1) and "boolean" in types and not numeric:
            return bool(value)
    return value
