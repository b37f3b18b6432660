"""The one way through for every call, whichever interface it came by.

A `Request` is one call, from its arrival until it has a `Result`. It goes through these steps:

1. Decode. The request finds its tool, repairs the arguments and makes an `Action`.
2. Guard. The paths that the action names are resolved and checked, before any is opened.
3. Prepare. The action works out its `Effects`, and causes none of them.
4. Decide. The policy judges the effects: allow, ask or deny.
5. Commit. The file changes are written, all or none.
6. Execute. The rest of the plan runs, such as a command, and the tool words the outcome.
7. End. Secrets are masked, notes and rule files are added, the text is fitted to the budget, and the listeners hear.

Steps 3 to 5 hold one lock, so that what is written is what was judged. Hooks and people are slow, and are never asked
under that lock. PreToolUse hooks therefore see a preparation of their own. A call that asks leaves the lock as a
`Pending`, and after a yes it starts again at step 2. The yes is tied to a token, a digest of the effects, so it covers
only what the person saw.

A model's mistake at any step becomes a result. Anything else is raised, but the request is ended first, so that every
call that started also finishes.

Start at `pipeline.py`, which joins the steps and asks the questions. `preparation.py` has steps 2 to 5, `execution.py`
has steps 6 and 7, and `inner_calls.py` takes a script's calls through the same steps.
"""
