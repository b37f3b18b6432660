import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkind.text.env_files import is_env_file, secrets_in
from toolkind.text.masking import MaskedStream, Masker, unmasked

KEY = "dummy_9fK2mQ7xLp4Rt8Vw1Zc5"
MASKER = Masker(secrets_in(f"API_KEY={KEY}\nOPENAI_API_KEY=your_openai_api_key_here\nDB=pg://app:short@db/app\n"))


@pytest.mark.parametrize(
    ("line", "secrets"),
    [
        (f"API_KEY={KEY}\r\nOTHER=1", [KEY]),
        (f"export api_token = '{KEY}'  # new", [KEY]),
        (f'# OLD_SECRET="{KEY} #1"', [f"{KEY} #1"]),
        (f"PASSWORD={KEY} # a comment", [KEY]),
        (f'PASSWORD="never closed {KEY}\nTOKEN="{KEY}"', [f'"never closed {KEY}', KEY]),
        (f'KEY="-----BEGIN DUMMY KEY-----\r\n{KEY}\r\nAb3=\r\n-----END DUMMY KEY-----"', [KEY, "Ab3="]),
        (rf'KEY="-----BEGIN DUMMY KEY-----\n{KEY}\n-----END DUMMY KEY-----\n"', [KEY]),
        ("DATABASE_URL=postgres://app:p@ss@localhost:5432/app", ["p@ss"]),
        (f"SENTRY_DSN=https://{KEY}@errors.example/7", [KEY]),
        (f"SLACK_WEBHOOK=https://hooks.example/T1/{KEY}", [f"T1/{KEY}"]),
        (f"STORAGE=Server=db;Password={KEY};Port=1", [KEY]),
        (f"A=1\rTOKEN={KEY}\rB=2", [KEY]),
        ("# Token: get it from the dashboard", []),
        ("API_KEY= # get it from the dashboard", []),
        ("API_KEY=elevenchars", []),
        ("APP_NAME=a-rather-long-name", []),
        ("AUTH_URL=http://localhost:3000/api/auth", []),
        ("GOOGLE_CREDENTIALS=/home/me/project/key.json", []),
        ("API_KEY=${SOME_OTHER_VARIABLE}", []),
    ],
)
def test_what_counts_as_a_secret(line, secrets):
    assert [secret.text for secret in secrets_in(line)] == secrets


def test_which_files_count():
    assert all(map(is_env_file, [".env", ".env.local", ".ENV", "prod.env", ".envrc", ".env_old"]))
    assert not any(map(is_env_file, [".env.example", "sample.env", "env.py", ".environment", "a.env.js"]))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"é {KEY}{KEY}.", "é [masked:API_KEY][masked:API_KEY]."),
        (f"{KEY[:14]}...", "[masked:API_KEY:0-14]..."),
        (f"...{KEY[9:17]}...", "...[masked:API_KEY:9-17]..."),
        (f"API_KEY={KEY[:5]}\n", "API_KEY=[masked:API_KEY:0-5]\n"),
        ("pg://app:short@db, in short", "pg://app:[masked:DB]@db, in short"),
        ("your_openai_api", "[masked:OPENAI_API_KEY:0-15]"),
        ("self.openai_api_key = dummy_value", "self.openai_api_key = dummy_value"),
    ],
)
def test_values_and_their_pieces_are_masked(text, shown):
    assert MASKER.mask(text) == shown == MASKER.mask(shown)


pieces = st.builds(lambda start, size: KEY[start : start + size], st.integers(0, 25), st.integers(1, 26))


@given(st.lists(pieces | st.sampled_from([KEY, " ", "\n", "é", "\udce9", "API_KEY="])).map("".join))
def test_masks_can_be_undone(text):
    shown = MASKER.mask(text)
    assert unmasked(shown, MASKER.masks_in(shown)) == text
    assert not any(KEY[start : start + 8] in shown for start in range(len(KEY) - 7))


@given(st.lists(st.sampled_from([KEY, "d", " ", "y", "é"])).map("".join), st.integers(1, 30))
def test_a_stream_is_masked_wherever_it_is_split(text, step):
    stream, data = MaskedStream(), text.encode()
    parts = [stream.add(data[start : start + step], MASKER) for start in range(0, len(data), step)]
    assert b"".join([*parts, stream.add(b"", MASKER, final=True)]).decode() == text.replace(KEY, "[masked:API_KEY]")
