"""The engines that search and walk folders. Start at `base.py`, which is the contract.

`ripgrep.py` builds ripgrep's command lines and `ripgrep_output.py` reads its output. Without that program,
`in_process.py` walks with `walk.py` and matches with `scan.py`. Both get patterns and globs that `pattern.py` and
`globs.py` have checked, so that they agree.
"""
