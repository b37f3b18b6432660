"""Real changes for the accuracy run: the hunks between two releases of some wheels, fetched with pip."""

import difflib
import random
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

RELEASES = {
    "development": [
        ("django", "4.1", "5.1"),
        ("cython", "3.0.0", "3.0.11"),
        ("pybind11", "2.10.0", "2.13.6"),
        ("mkdocs", "1.4.0", "1.6.1"),
        ("requests", "2.27.1", "2.32.3"),
        ("sphinx", "5.3.0", "8.0.2"),
        ("nanobind", "1.0.0", "2.2.0"),
        ("coverage", "6.5.0", "7.6.1"),
        ("docutils", "0.18.1", "0.21.2"),
        ("lxml", "4.9.3", "5.3.0"),
        ("djangorestframework", "3.11.0", "3.15.2"),
        ("mypy", "1.0.0", "1.11.2"),
        ("nbconvert", "6.5.0", "7.16.4"),
        ("pdoc", "12.0.0", "14.7.0"),
        ("pyzmq", "25.0.0", "26.2.0"),
        ("django-import-export", "2.8.0", "4.1.1"),
        ("scons", "4.4.0", "4.8.1"),
        ("matplotlib", "3.6.2", "3.9.2"),
        ("pythran", "0.12.0", "0.16.0"),
        ("django-cms", "3.9.0", "4.1.2"),
        ("tornado", "6.2", "6.4.1"),
        ("django-grappelli", "2.15.1", "4.0.1"),
        ("wagtail", "5.0", "6.2"),
        ("numpy", "1.24.0", "1.26.4"),
        ("sqlalchemy", "2.0.0", "2.0.35"),
        ("django-extensions", "3.0.0", "3.2.3"),
        ("scikit-build", "0.15.0", "0.18.1"),
        ("fonttools", "4.38.0", "4.54.1"),
        ("pygame", "2.1.3", "2.6.1"),
        ("flask-admin", "1.6.1", "2.0.0"),
        ("django-ckeditor", "6.0.0", "6.7.1"),
        ("django-oscar", "3.0", "3.2.5"),
        ("meson", "1.0.0", "1.5.2"),
        ("pyarrow", "11.0.0", "17.0.0"),
        ("cocotb", "1.7.2", "1.9.2"),
        ("ansible-core", "2.15.0", "2.17.5"),
        ("scikit-learn", "1.2.0", "1.5.2"),
        ("django-filer", "2.2.4", "3.2.3"),
        ("mezzanine", "5.0.0", "6.0.0"),
        ("django-tinymce", "3.3.0", "4.1.0"),
        ("buildbot", "3.5.0", "3.11.9"),
        ("gevent", "22.10.2", "24.2.1"),
        ("sphinx-toolbox", "2.10.0", "3.8.0"),
        ("domdf-python-tools", "2.0.0", "3.9.0"),
        ("mujoco", "2.3.3", "3.2.4"),
        ("pandas", "1.5.3", "2.2.3"),
        ("django-debug-toolbar", "3.2", "4.4.6"),
        ("cffi", "1.15.1", "1.17.1"),
        ("pelican", "4.6.0", "4.10.1"),
        ("jupyter-server", "1.23.0", "2.14.2"),
        ("scrapy", "2.5.0", "2.11.2"),
        ("whey", "0.0.20", "0.1.1"),
        ("consolekit", "1.2.0", "1.7.1"),
        ("aiohttp", "3.8.4", "3.10.10"),
        ("django-simple-history", "3.0.0", "3.7.0"),
        ("furo", "2022.4.7", "2024.8.6"),
        ("kombu", "5.2.0", "5.4.2"),
        ("shapely", "2.0.0", "2.0.6"),
        ("django-hijack", "3.0.0", "3.6.0"),
        ("pyinstaller", "5.6", "6.10.0"),
        ("sphinx-autoapi", "1.8.4", "3.3.2"),
        ("natsort", "7.1.1", "8.4.0"),
        ("dist-meta", "0.3.0", "0.8.1"),
        ("httpx", "0.23.0", "0.27.2"),
        ("django-cachalot", "2.3.5", "2.6.3"),
        ("sphinx-book-theme", "0.2.0", "1.1.3"),
        ("jupyterlab-server", "2.10.0", "2.27.3"),
        ("django-jazzmin", "2.4.0", "3.0.1"),
        ("h5py", "3.8.0", "3.12.1"),
        ("apscheduler", "3.8.1", "3.10.4"),
        ("notebook", "6.1.6", "6.5.7"),
        ("uvloop", "0.17.0", "0.21.0"),
        ("celery", "5.2.0", "5.4.0"),
        ("django-crispy-forms", "1.12.0", "1.14.0"),
        ("sphinx-rtd-theme", "1.0.0", "3.0.1"),
        ("mkdocs-material", "8.5.0", "9.5.40"),
        ("statsmodels", "0.13.5", "0.14.4"),
        ("flower", "1.0.0", "2.0.1"),
        ("flake8-helper", "0.1.1", "0.2.2"),
        ("dom-toml", "0.4.0", "2.0.0"),
        ("deprecation-alias", "0.1.1", "0.3.3"),
        ("sphinx-jinja2-compat", "0.1.0", "0.3.0"),
        ("alembic", "1.7.0", "1.13.3"),
        ("django-allauth-ui", "0.1.0", "1.0.0"),
        ("flask-appbuilder", "4.0.0", "4.5.1"),
        ("sphinx-design", "0.1.0", "0.6.1"),
        ("scikit-image", "0.20.0", "0.24.0"),
        ("django-modeltranslation", "0.18.4", "0.19.9"),
        ("pytest-html", "3.1.1", "4.1.1"),
        ("mako", "1.1.6", "1.3.5"),
        ("coincidence", "0.1.2", "0.6.6"),
        ("enum-tools", "0.6.4", "0.12.0"),
        ("handy-archives", "0.1.0", "0.2.0"),
        ("sanic", "21.12.0", "23.12.2"),
        ("django-axes", "5.20.0", "6.5.2"),
        ("django-leaflet", "0.27.1", "0.30.1"),
        ("astropy", "5.2.2", "6.1.4"),
        ("pydoctor", "22.2.0", "24.3.3"),
        ("voila", "0.3.0", "0.5.7"),
        ("sphinx-copybutton", "0.3.1", "0.5.2"),
        ("django-rq", "2.4.1", "2.10.2"),
        ("formate", "0.4.9", "0.8.0"),
        ("pyproject-parser", "0.4.0", "0.11.1"),
        ("flake8-encodings", "0.3.0", "0.5.1"),
        ("starlette", "0.20.0", "0.40.0"),
        ("django-guardian", "2.1.0", "2.4.0"),
        ("django-two-factor-auth", "1.13.1", "1.17.0"),
        ("bokeh", "2.4.3", "3.0.3"),
        ("alabaster", "0.7.12", "1.0.0"),
        ("pylint", "2.15.0", "3.2.7"),
        ("django-admin-sortable2", "1.0.4", "2.2.3"),
        ("pywavelets", "1.4.1", "1.7.0"),
        ("mimesis", "6.0.0", "11.1.0"),
        ("sphinx-favicon", "0.2", "1.0.1"),
        ("snippet-fmt", "0.1.0", "0.1.5"),
        ("whey-pth", "0.0.1", "0.0.6"),
        ("attr-utils", "0.5.5", "1.0.0"),
        ("django-tables2", "2.3.0", "2.7.0"),
        ("django-reversion", "4.0.0", "5.1.0"),
        ("flask-security-too", "4.1.0", "5.5.2"),
        ("trio", "0.20.0", "0.27.0"),
        ("datasette", "0.60", "0.64.8"),
        ("zope.interface", "6.0", "7.1.0"),
        ("django-photologue", "3.13", "3.17"),
        ("marshmallow", "3.12.0", "3.22.0"),
        ("flake8-dunder-all", "0.1.8", "0.4.1"),
        ("seed-intersphinx-mapping", "0.3.1", "1.2.2"),
        ("toctree-plus", "0.3.0", "0.6.1"),
        ("django-constance", "2.8.0", "4.1.3"),
        ("django-polymorphic", "2.1.2", "3.1.0"),
        ("folium", "0.12.1", "0.17.0"),
        ("numba", "0.57.0", "0.60.0"),
        ("locust", "2.8.6", "2.31.8"),
        ("twisted", "22.10.0", "24.7.0"),
        ("mkdocstrings-python", "0.7.1", "1.11.1"),
        ("pyglet", "2.0.3", "2.0.17"),
        ("southwark", "0.5.0", "1.0.0"),
        ("cawdrey", "0.3.0", "0.5.1"),
        ("repo-helper", "2021.3.31", "2022.4.4"),
        ("django-taggit", "2.0.0", "6.1.0"),
        ("django-countries", "7.0", "7.6.1"),
        ("flask-restx", "0.5.0", "1.3.0"),
        ("nltk", "3.7", "3.9.1"),
        ("awkward", "2.0.5", "2.6.9"),
        ("pyqtgraph", "0.12.4", "0.13.7"),
        ("sphinx-immaterial", "0.9.0", "0.12.4"),
        ("pytest-django", "4.2.0", "4.9.0"),
        ("mathematical", "0.2.0", "0.5.1"),
        ("sdjson", "0.2.6", "0.5.0"),
        ("extras-require", "0.2.4", "0.5.0"),
    ],
    # A small set, for a quick look while the matching changes.
    "quick": [
        ("scipy", "1.10.0", "1.14.1"),
        ("django-mptt", "0.12.0", "0.16.0"),
        ("django-silk", "4.2.0", "5.2.0"),
        ("werkzeug", "2.0.0", "3.0.4"),
        ("pydata-sphinx-theme", "0.9.0", "0.15.4"),
        ("greenlet", "2.0.1", "3.1.1"),
        ("nikola", "8.1.3", "8.3.1"),
        ("apeye", "0.6.0", "1.4.1"),
        ("shippinglabel", "0.15.0", "2.1.0"),
    ],
    # The published figures are from the first run of these. New figures need a set that the matching has not met.
    "held-out": [
        ("django-treebeard", "4.5.1", "4.7.1"),
        ("django-model-utils", "4.1.1", "5.0.0"),
        ("flask-debugtoolbar", "0.11.0", "0.16.0"),
        ("sympy", "1.11", "1.13.3"),
        ("networkx", "2.8", "3.3"),
        ("sphinx-gallery", "0.16.0", "0.19.0"),
        ("rasterio", "1.3.4", "1.4.1"),
        ("pyproj", "3.4.1", "3.7.0"),
        ("default-values", "0.2.0", "0.6.0"),
        ("mkrecipe", "0.2.0", "0.7.0"),
        ("flake8-strftime", "0.2.0", "0.3.2"),
    ],
}
CACHE = Path(tempfile.gettempdir()) / "toolkind-accuracy-wheels"
PER_LANGUAGE = 60  # changes from one wheel with one file suffix, so that no language swamps the others
MAX_FILE_BYTES = 400_000

Row = tuple[str, str]


class Sample(NamedTuple):
    """`rows`, each a tag and a line, change `lines` from index `start` on."""

    name: str
    lines: list[str]
    start: int
    rows: list[Row]
    newline: str = "\n"
    terminated: bool = True

    @property
    def stop(self) -> int:
        return self.start + len(old_lines(self.rows))

    @property
    def before(self) -> str:
        return self._text(self.lines)

    @property
    def after(self) -> str:
        return self._text([*self.lines[: self.start], *new_lines(self.rows), *self.lines[self.stop :]])

    def _text(self, lines: list[str]) -> str:
        return self.newline.join(lines) + self.newline * (self.terminated and bool(lines))


def old_lines(rows: list[Row]) -> list[str]:
    return [line for tag, line in rows if tag != "+"]


def new_lines(rows: list[Row]) -> list[str]:
    return [line for tag, line in rows if tag != "-"]


def samples(releases: str, rng: random.Random) -> list[Sample]:
    """Changes to files that had some text."""
    chosen = []
    for package, old, new in RELEASES[releases]:
        before, after = _texts(package, old), _texts(package, new)
        names = sorted(name for name in before.keys() & after.keys() if before[name] not in ("", after[name]))
        rng.shuffle(names)
        by_suffix: dict[str, list[Sample]] = {}
        for name in names:
            found = by_suffix.setdefault(PurePosixPath(name).suffix, [])
            if len(found) < 5 * PER_LANGUAGE:
                found += _hunks(name, before[name], after[name], context=rng.choice((1, 2, 3, 3)))
        for found in by_suffix.values():
            chosen += map(_made_unique, rng.sample(found, min(len(found), PER_LANGUAGE)))
    return chosen


@lru_cache(maxsize=8)
def without_blanks(text: str) -> str:
    return re.sub("\n\n+", "\n", text.replace(" ", "").replace("\t", ""))


def _made_unique(sample: Sample) -> Sample:
    """The change with as many more unchanged lines as it takes to stand in one place, blanks aside."""
    text = without_blanks(sample.before.replace("\r\n", "\n"))
    while True:
        old = without_blanks("\n".join(old_lines(sample.rows))).strip("\n")
        above, below = sample.lines[: sample.start][-1:], sample.lines[sample.stop :][:1]
        if text.find(old) == text.rfind(old) or not above + below:
            return sample
        rows = [*((" ", line) for line in above), *sample.rows, *((" ", line) for line in below)]
        sample = sample._replace(start=sample.start - len(above), rows=rows)


def _texts(package: str, version: str) -> dict[str, str]:
    folder = CACHE / f"{package}-{version}"
    if not any(folder.glob("*.whl")):
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.11", f"--dest={folder}"]
        subprocess.run([sys.executable, "-m", "pip", "download", *options, f"{package}=={version}"], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        files = {info.filename: wheel.read(info) for info in wheel.infolist() if info.file_size < MAX_FILE_BYTES}
    return {name: data.decode("utf-8-sig", "replace") for name, data in files.items() if b"\0" not in data}


def _hunks(name: str, before: str, after: str, context: int) -> Iterator[Sample]:
    old, new = (text.replace("\r\n", "\n").removesuffix("\n").split("\n") for text in (before, after))
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(context):
        rows: list[Row] = []
        for kind, i, next_i, j, next_j in group:
            rows += [(" " if kind == "equal" else "-", line) for line in old[i:next_i]]
            rows += [("+", line) for line in new[j:next_j] if kind != "equal"]
        yield Sample(name, old, group[0][1], rows, "\r\n" if "\r\n" in before else "\n", before.endswith("\n"))
