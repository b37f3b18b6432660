"""Pictures that an API refuses inside a result follow the results."""

import pytest
from providers.scripted_api import reply, texts

from toolkind import Media, host_tool


def respond(open_session, provider, *results):
    session = open_session(extra_tools=[host_tool(lambda at: results[at], name="show", kind="read")])
    response = reply(provider, *(("show", {"at": at}) for at in range(len(results))))
    return session.respond(response, provider)


@pytest.mark.parametrize("provider", ["gemini", "gemini_interactions"])
def test_a_gif_follows_geminis_responses(open_session, provider):
    gif, png = Media("image/gif", b"a gif"), Media("image/png", b"a png")
    results, after = respond(open_session, provider, [gif, png])
    assert texts(provider, [results]) == ["(see the image)"]
    assert png.base64 in repr(results) and gif.base64 not in repr(results) and gif.base64 in repr(after)


def test_a_bedrock_message_holds_twenty_pictures_and_none_is_lost(open_session):
    pictures = [Media("image/png", b"picture %02d" % number) for number in range(45)]
    messages = respond(open_session, "bedrock", pictures[:15], pictures[15:])
    assert [repr(message).count("{'image': ") for message in messages] == [20, 0, 20, 0, 5]
    assert [message["role"] for message in messages] == ["user", "assistant", "user", "assistant", "user"]
    assert all(repr(messages).count(repr(picture.data)) == 1 for picture in pictures)
