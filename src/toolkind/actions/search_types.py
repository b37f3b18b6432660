"""The kinds of file that a search can be limited to. Both engines go by this table, whatever the ripgrep."""

import re

from toolkind.errors import Failure

# Each row: the type's names, then its globs, of which a bare `.x` is short for `*.x`.
_TABLE = """
ada: .adb .ads; asciidoc: .adoc .asc .asciidoc; asm: .asm .s .S; astro: .astro; awk: .awk; bat batch: .bat .cmd
bazel: .bazel .bzl BUILD WORKSPACE; c: .[chH] .[chH].in; clojure: .clj .cljc .cljs .edn; cmake: .cmake CMakeLists.txt
coffeescript: .coffee; config: .cfg .conf .config .ini; cpp: .[ChH] .[ch]pp .[ch]xx .cc .hh .inl .[ch]pp.in .h.in
crystal: .cr; cs csharp: .cs; cshtml: .cshtml; csproj: .csproj; css: .css .scss; csv: .csv; cuda: .cu .cuh
cython: .pyx .pxi .pxd; d: .d; dart: .dart; diff: .diff .patch; docker dockerfile: *Dockerfile*; elisp: .el
elixir: .ex .exs .eex .heex .leex; elm: .elm; erb: .erb; erlang: .erl .hrl; fish: .fish; fsharp: .fs .fsi .fsx
fortran: .[fF] .[fF]77 .[fF]90 .[fF]95; gdscript: .gd; go golang: .go; gradle: .gradle .gradle.kts
graphql: .graphql .graphqls .gql; groovy: .groovy .gradle; h: .h .hh .hpp; haml: .haml; haskell hs: .hs .lhs .hsc
hbs: .hbs; html: .htm .html .ejs; java: .java .jsp .jspx .properties; jinja: .j2 .jinja .jinja2; jl julia: .jl
js javascript: .js .jsx .cjs .mjs .vue; json: .json composer.lock; jsonl: .jsonl; jsx: .jsx; jupyter: .ipynb
kotlin kt: .kt .kts; lean: .lean; less: .less; lisp: .el .lisp .lsp .scm; lock: .lock package-lock.json; log: .log
lua: .lua; m4: .ac .m4; make: .mak .mk [Mm]akefile [Mm]akefile.am [Mm]akefile.in GNUmakefile; matlab: .m
markdown md: .markdown .md .mdown .mdx .mkd .mkdn; meson: meson.build meson_options.txt; nim: .nim .nims .nimble
nix: .nix; objc: .h .m; objcpp: .h .mm; ocaml: .ml .mli .mll .mly; org: .org; pascal: .pas .dpr .pp
perl: .perl .pl .pm .t; php: .php .php[3-8] .phtml; po: .po; protobuf proto: .proto; ps powershell: .ps1 .psd1 .psm1
py python: .py .pyi; qml: .qml; r: .[Rr] .Rmd .Rnw; racket: .rkt; readme: README* *README; rst: .rst
ruby rb: .rb .rbw .rake .gemspec Gemfile Rakefile config.ru; rust rs: .rs; sass: .sass .scss; scala: .scala .sbt
sh bash shell: .sh .bash .csh .ksh .tcsh .zsh .bashrc .zshrc .profile .bash_profile; solidity: .sol; sql: .sql .psql
svelte: .svelte; svg: .svg; swift: .swift; tcl: .tcl; tex: .tex .ltx .cls .sty .bib; tf terraform: .tf .tfvars
thrift: .thrift; toml: .toml Cargo.lock; ts typescript: .ts .tsx .cts .mts; tsx: .tsx; twig: .twig; txt: .txt; vb: .vb
verilog: .v .vh .sv .svh; vhdl: .vhd .vhdl; vim: .vim .vimrc; vue: .vue; yaml yml: .yaml .yml; zig: .zig
xml: .xml .dtd .xhtml .xsd .xsl .xslt; zsh: .zsh .zshrc .zshenv .zprofile
"""

_TYPES = {
    name: ["*" * glob.startswith(".") + glob for glob in globs.split()]
    for names, globs in re.findall(r"(\w[\w ]*):([^;\n]+)", _TABLE)
    for name in names.split()
}


def names_of(file_type: str) -> list[str]:
    """Globs for the names of that type's files."""
    names = _TYPES.get(file_type.strip().lstrip(".").lower())
    if names is None:
        advice = "Use a type such as py, js, ts, go or rust, or else {glob}."
        raise Failure("bad_arguments", f"{file_type[:40]!r} is not a known file type.", advice)
    return names
