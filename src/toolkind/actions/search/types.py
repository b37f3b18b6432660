"""The kinds of file that a search can be limited to. Both engines go by this table, whatever the ripgrep."""

from toolkind.errors import Failure

# Types whose one extension is their name.
_PLAIN = """
aidl astro awk cabal carp cbor ceylon cml creole cshtml csproj csv d dart dhall dita dts ebuild edn elm erb fidl fish
fut gleam haml hare hbs hurl hy janet jsonl jsx k lean less log lua lz4 lzma mint mojo ml nix pdf po pod purs qml raku
rdoc robot rst scdoc soy spark spec svelte svg swift taskpaper tcl templ textile thrift tsx twig txt usd v vala vb vcl
vue wgsl yang zig
"""

# Each row: a type's names, then its globs, of which a bare `.x` is short for `*.x`.
_OTHERS = """
ada: .adb .ads
agda: .agda .lagda
amake: .bp .mk
asciidoc: .adoc .asc .asciidoc
asm: .asm .s .S
asp: .as[cp]x .as[cp]x.cs .as[cp]x.vb
ats: .ats .[dhs]ats
avro: .avdl .avpr .avsc
bat batch: .bat .cmd
bazel: .bazel .bzl .bazelrc .BUILD BUILD WORKSPACE
bitbake: .bb .bbappend .bbclass .conf .inc
brotli: .br
buildstream: .bst
bzip2: .bz2 .tbz2
c: .[chH] .[chH].in
clojure: .clj .clj[csx] .edn
cmake: .cmake CMakeLists.txt
coffeescript: .coffee
config: .cfg .conf .config .ini
coq: .v
cpp: .[ChH] .[ch]pp .[ch]xx .cc .hh .inl .[ChH].in .[ch]pp.in .[ch]xx.in .cc.in .hh.in
crystal: .cr .ecr
cs csharp: .cs
css: .css .scss
cuda: .cu .cuh
cython: .pyx .pxi .pxd
devicetree: .dts .dtsi
diff: .diff .patch
docker dockerfile: *Dockerfile*
dockercompose: docker-compose.yml docker-compose.*.yml
dvc: .dvc Dvcfile
elisp: .el
elixir: .ex .exs .eex .heex .leex
erlang: .erl .hrl
fennel: .fnl
flatbuffers: .fbs
fortran: .[fF] .[fF]77 .[fF]90 .[fF]95
fsharp: .fs .fsi .fsx
gap: .g .gap .gd .gi .tst
gdscript: .gd
gn: .gn .gni
go golang: .go
gradle: .gradle .gradle.kts
graphql: .graphql .graphqls .gql
groovy: .groovy .gradle
gzip: .gz .tgz
h: .h .hh .hpp
haskell hs: .hs .lhs .hsc
html: .htm .html .ejs
idris: .idr .lidr
java: .java .jsp .jspx .properties
jinja: .j2 .jinja .jinja2
jl julia: .jl
js javascript: .js .jsx .cjs .mjs .vue
json: .json composer.lock
jupyter: .ipynb
kotlin kt: .kt .kts
license: LICEN[CS]E* licen[cs]e licen[cs]e.* *[.-]LICEN[CS]E* UNLICEN[CS]E* COPYING* COPYRIGHT* NOTICE* PATENTS*
lisp: .el .lisp .lsp .scm
lock: .lock package-lock.json
m4: .ac .m4
make: .mak .mk [Mm]akefile [Mm]akefile.am [Mm]akefile.in GNUmakefile
mako: .mako .mao
man: .[0-9lnpx] .[0-9][cEFMmpSx]
markdown md: .markdown .md .mdown .mdx .mkd .mkdn
matlab: .m
meson: meson.build meson_options.txt
minified: .min.css .min.html .min.js
mk: mkfile
msbuild: .csproj .fsproj .vcxproj .proj .props .targets .sln
nim: .nim .nims .nimble
objc: .h .m
objcpp: .h .mm
ocaml: .ml .ml[ily]
org: .org .org_archive
pascal: .pas .dpr .lpr .pp .inc
perl: .perl .pl .PL .pm .t
php: .php .php[3-8] .phtml
postscript: .eps .ps
prolog: .pl .pro .prolog
protobuf proto: .proto
ps powershell: .ps1 .ps1xml .psd1 .psm1
puppet: .epp .erb .pp .rb
py python: .py .pyi
qmake: .prf .pri .pro
r: .[Rr] .Rmd .Rnw
racket: .rkt
readme: README* *README
reasonml: .re .rei
red: .r .red .reds
ruby rb: .rb .rbw .rake .gemspec .irbrc Gemfile Rakefile config.ru
rust rs: .rs
sass: .sass .scss
scala: .scala .sbt
sh bash shell: .sh .bash .csh .ksh .tcsh .zsh .*shrc .profile .bash_* .zprofile .zshenv .zlogin .zlogout
slim: .skim .slim .slime
smarty: .tpl
sml: .sig .sml
solidity: .sol
sql: .sql .psql
stylus: .styl
sv: .v .vg .sv .svh .h
swig: .def .i
systemd: .service .socket .timer .target .mount .automount .path .slice .scope .swap .device .link .conf
tex: .tex .ltx .cls .sty .bib .dtx .ins
tf terraform: .tf .tfvars
toml: .toml Cargo.lock
ts typescript: .ts .tsx .cts .mts
typoscript: .ts .typoscript
typst: .typ
verilog: .v .vh .sv .svh
vhdl: .vhd .vhdl
vim vimscript: .vim .vimrc
webidl: .idl .webidl .widl
wiki: .mediawiki .wiki
xml: .xml .xml.dist .dtd .rng .xhtml .xsd .xsl .xslt
xz: .xz .txz
yacc: .y
yaml yml: .yaml .yml
z: .Z
zsh: .zsh .zshrc .zshenv .zprofile .zlogin .zlogout
zstd: .zst .zstd
"""


def names_of(file_type: str) -> list[str]:
    """Give globs for the names of that type's files."""
    name = file_type.strip().lstrip(".").lower()
    for row in _OTHERS.strip().splitlines():
        names, globs = row.split(":")
        if name in names.split():
            return ["*" + glob if glob[0] == "." else glob for glob in globs.split()]
    if name in _PLAIN.split():
        return [f"*.{name}"]
    advice = "Use a type such as py, js, ts, go or rust, or else {glob}."
    raise Failure("bad_arguments", f"{file_type[:40]!r} is not a known file type.", advice)
