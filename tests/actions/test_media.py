import base64
import io
import json
import os
import sys
import zipfile

import pytest
from PIL import Image
from support import NAMESPACES, read_call

MARK = "[image content will be provided separately]"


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


def test_a_damaged_picture_is_refused(open_session):
    good = picture((64, 64), noisy=True)
    session = open_session(files={"cut.png": good[:200], "stub.png": good[:10]})
    assert [look(session, name).code for name in ("cut.png", "stub.png")] == ["binary", "binary"]


@pytest.mark.parametrize(("mode", "fill", "grey"), [("I;16", 0x8000, 128), ("LA", (0, 0), 255), ("1", 0, 0)])
def test_shrinking_keeps_the_look_of_any_mode(open_session, mode, fill, grey):
    Image.new(mode, (2400, 30), fill).save(output := io.BytesIO(), "png")
    (media,) = look(open_session(files={"a.png": output.getvalue()}), "a.png").media
    assert Image.open(io.BytesIO(media.data)).getpixel((5, 5)) == (grey,) * 3


def test_a_shrunk_photograph_is_upright(open_session):
    (exif := Image.Exif())[0x0112] = 6
    Image.new("RGB", (5000, 100)).save(output := io.BytesIO(), "jpeg", exif=exif)
    (media,) = look(open_session(files={"a.jpg": output.getvalue()}), "a.jpg").media
    assert Image.open(io.BytesIO(media.data)).size == (40, 2000)


def data_uri(data):
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


@pytest.mark.parametrize("side", [30, 300], ids=["small", "over the limit of a read"])
def test_grok_shows_a_data_uri_as_a_picture(open_session, side):
    data = picture((side, side), noisy=True)
    result = look(open_session("grok_build", {"a.md": f"# Logo\n![]({data_uri(data)}) here\n"}), "a.md")
    assert (result.text, list(result.media)) == (f"1→# Logo\n![]({MARK}) here\n", [("image/png", data)])


def test_a_short_damaged_or_sixth_data_uri_stays_text(open_session):
    good = picture((30, 30), noisy=True)
    lines = [data_uri(picture((9, 9))), data_uri(good[:2000]), *[data_uri(good)] * 6]
    result = look(open_session("grok_build", {"a.css": "\n".join(lines)}), "a.css")
    assert result.text.removeprefix("1→").split("\n") == [*lines[:2], *[MARK] * 5, lines[-1]]
    assert len(result.media) == 5


def test_writing_back_the_mark_never_destroys_the_picture(open_session, root):
    text = f"<img src='{data_uri(picture((30, 30), noisy=True))}'>"
    session = open_session("grok_build_hashline", {"a.html": text})
    anchor, _, shown = look(session, "a.html").text.partition("→")
    edit = {"op": "replace", "anchor": anchor, "content": shown}
    assert session.call("hashline_edit", {"file_path": "a.html", "edits": [edit]}).code == "bad_arguments"
    session.switch("grok_build")
    assert session.call("write", {"file_path": "a.html", "content": shown}).code == "bad_arguments"
    assert (root / "a.html").read_text() == text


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
    session = open_session(files={"a.pptx": deck(parts)})
    lines = [line.partition("\t")[2] for line in look(session, "a.pptx").text.split("\n")]
    assert lines == ["--- Slide 2 ---", "Ropes", "", "Speaker Notes:", "Coil them", "", "--- Slide 10 ---", "Last"]


def test_a_long_output_does_not_hide_its_notebook(open_session):
    cell = {"cell_type": "code", "source": "train()", "outputs": [{"text": ["step\n"] * 50_000 + ["done"]}]}
    text = look(open_session(files={"n.ipynb": json.dumps({"cells": [cell]})}), "n.ipynb").text
    assert ("train()" in text, "left out" in text, text.endswith("done")) == (True, True, True)


def test_of_two_lists_of_cells_the_last_counts(open_session):
    session = open_session(files={"n.ipynb": '{"cells": [{"source": "old"}], "cells": [{"source": "new"}]}'})
    assert ">new<" in look(session, "n.ipynb").text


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
