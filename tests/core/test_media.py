import io
import json
import os
import struct
import sys
import zipfile
import zlib

import pytest
from PIL import Image
from support import NAMESPACES, read_call


def picture(size, form="png", *, noisy=False):
    image = Image.frombytes("RGB", size, os.urandom(3 * size[0] * size[1])) if noisy else Image.new("RGB", size, "teal")
    image.save(output := io.BytesIO(), form)
    return output.getvalue()


def pdf(pages):
    first, *rest = (Image.new("RGB", (60, 60)) for _ in range(pages))
    first.save(output := io.BytesIO(), "pdf", save_all=True, append_images=rest)
    return output.getvalue()


def deck(parts):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return output.getvalue()


def look(session, path):
    call = ("view_image", {"path": path}) if session.namespace == "codex" else read_call(session.namespace, path)
    return session.call(*call)


@pytest.mark.parametrize("namespace", NAMESPACES)
@pytest.mark.parametrize("form", ["png", "jpeg", "gif", "webp"])
def test_a_small_picture_comes_as_it_is_whatever_its_name(open_session, namespace, form):
    data = picture((20, 10), form)
    assert list(look(open_session(namespace, {"shot.txt": data}), "shot.txt").media) == [(f"image/{form}", data)]


def test_a_large_picture_is_shrunk_to_the_namespaces_limits(open_session):
    (media,) = look(open_session("grok_build", {"a.png": picture((2400, 600), noisy=True)}), "a.png").media
    width, height = Image.open(io.BytesIO(media.data)).size
    assert (width <= 2000, width * height <= 1 << 20, len(media.base64) <= 768 << 10) == (True, True, True)
    assert width / height == pytest.approx(4, rel=0.01)


def test_a_damaged_or_boundless_picture_is_refused(open_session):
    good = picture((64, 64), noisy=True)
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + good[24:29]
    bomb = good[:12] + header + struct.pack(">I", zlib.crc32(header)) + good[33:]
    session = open_session(files={"cut.png": good[:200], "stub.png": good[:10], "bomb.png": bomb})
    assert [look(session, name).code for name in ("cut.png", "stub.png", "bomb.png")] == [
        "binary",
        "binary",
        "too_large",
    ]


def test_without_the_extra_the_error_names_it(open_session, monkeypatch):
    session = open_session(files={"small.png": picture((9, 9)), "wide.png": picture((3000, 9)), "a.pdf": pdf(1)})
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert look(session, "small.png").media
    assert "`media` extra" in look(session, "wide.png").text
    assert "`media` extra" in look(session, "a.pdf").text


def test_pdf_pages(open_session):
    session = open_session("grok_build", {"a.pdf": pdf(12), "bad.pdf": "%PDF-1.4 nonsense"})

    def read(**arguments):
        return session.call("read_file", {"target_file": "a.pdf", **arguments})

    assert "12 pages" in read().text
    assert read(pages="11-,2,2").text == "Read PDF file: a.pdf (3 pages rendered, 12 total)"
    assert [media.mime_type for media in read(pages=3).media] == ["image/jpeg"]
    assert read(pages="2-3", format="text").text.startswith("1→--- Page 2 ---")
    assert [read(pages=pages).code for pages in ("13", "3-1", "x")] == ["bad_arguments"] * 3
    assert read(target_file="bad.pdf").code == "binary"
    session.switch("opencode")
    assert "Use offset=11" in look(session, "a.pdf").text


def test_slides_find_their_notes_by_link(open_session):
    parts = {
        "ppt/slides/slide10.xml": "<s><p><t>Last</t></p></s>",
        "ppt/slides/slide2.xml": "<s><p><t>Ro</t><t>pes</t></p></s>",
        "ppt/slides/_rels/slide2.xml.rels": '<r><l Type="x/notesSlide" Target="../notesSlides/notesSlide1.xml"/></r>',
        "ppt/notesSlides/notesSlide1.xml": "<s><p><t>Coil them</t></p></s>",
    }
    session = open_session(
        files={"a.pptx": deck(parts), "bomb.pptx": deck({"ppt/slides/slide1.xml": " " * (51 << 20)})}
    )
    lines = [line.partition("\t")[2] for line in look(session, "a.pptx").text.split("\n")]
    assert lines == ["--- Slide 2 ---", "Ropes", "", "Speaker Notes:", "Coil them", "", "--- Slide 10 ---", "Last"]
    assert session.call("Read", {"file_path": "bomb.pptx", "limit": 1}).code == "too_large"


@pytest.mark.parametrize(("indent", "newline"), [(1, "\n"), (4, "\r\n"), ("\t", "\n")])
def test_cells_come_and_go_in_the_notebooks_own_layout(open_session, root, indent, newline):
    def dump(value):
        return json.dumps(value, indent=indent).replace("\n", newline).encode()

    empty = dump({"metadata": {"cells": "[{"}, "cells": [], "nbformat": 4, "nbformat_minor": 5})
    session = open_session(files={"n.ipynb": empty})

    def edit(**arguments):
        result = session.call("NotebookEdit", {"notebook_path": "n.ipynb", "new_source": "", **arguments})
        data = (root / "n.ipynb").read_bytes()
        assert data == dump(json.loads(data))
        return result.text.split()[-1]

    middle = edit(edit_mode="insert", cell_type="code", new_source="b\nb")
    last = edit(edit_mode="insert", cell_type="code", new_source="c", cell_id=middle)
    first = edit(edit_mode="insert", cell_type="markdown", new_source="a")
    edit(cell_id=last, cell_type="markdown", new_source="C")
    cells = json.loads((root / "n.ipynb").read_bytes())["cells"]
    assert [(cell["source"], "outputs" in cell) for cell in cells] == [("a", False), ("b\nb", True), ("C", False)]
    assert f'<cell id="{middle}">b\nb</cell id="{middle}">' in look(session, "n.ipynb").text
    for cell_id in (first, last, middle):
        edit(edit_mode="delete", cell_id=cell_id)
    assert (root / "n.ipynb").read_bytes() == empty
