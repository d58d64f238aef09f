# Attach to a reply in mid-stream and get all its text back. One sample is one conversation.

CHUNK_BYTES = 1024
ENDING = " The end."

ALPHABETS = {
    "plain": "the quick brown fox jumps over a lazy dog ",
    "escaped": "\"\\\n\t" * 10,  # each is two bytes in JSON
    "multibyte": "naïve 日本語 Ελληνικά 🦊 ",
}

def filler(alphabet, size):
    """Returns exactly size bytes, in numbered pieces so that a change of order shows."""
    count = size // (len(alphabet) + 6)
    text = "".join([str(100000 + i) + alphabet for i in range(count)])
    return text + "." * (size - len(text))

def setup(ctx):
    ctx.data["text"] = filler(ALPHABETS[ctx.params.get("alphabet", "plain")], ctx.params["bytes"])
    ctx.data["reasoning"] = filler("let me think ", ctx.params.get("reasoning_bytes", 0))

def sample(ctx):
    text, reasoning, spill = ctx.data["text"], ctx.data["reasoning"], ctx.values["state"]

    reply = provider.hold()
    created = http.post("/conversations", json = {"prompt": "Tell me about " + reply.key})
    if created.status != 201:
        fail("the daemon answered", created.status, created.text)
    url = created.headers["location"]

    # One client is there from the start. The provider sends everything but the ending, and holds.
    watcher = http.stream(url + "/events")
    watcher.next()
    reply.send(text = text, reasoning = reasoning, chunk_bytes = CHUNK_BYTES)
    deltas = read_to(watcher, len(text) + len(reasoning))
    timer.record("delivery", deltas[0].at, deltas[-1].at)
    check("delivered", joined([e.json for e in deltas]) == (text, reasoning))
    gauge("spill_before_commit", dir_bytes(spill))

    # Another joins late. A restore that gives the wrong text has no time.
    joiner, snapshot, pages = attach(url)
    timer.record("snapshot", joiner.started, snapshot.at)
    got = joined([p.json for p in pages] + [snapshot.json["tail"]])
    detail = "got %d bytes of text and %d of reasoning, want %d and %d" % (len(got[0]), len(got[1]), len(text), len(reasoning))
    if check("restored", got == (text, reasoning), detail):
        timer.record("restore", joiner.started, pages[-1].ended if pages else snapshot.at)

    # Someone else asks a question while a third client attaches.
    other = http.stream("/ask", json = {"prompt": "Something else"}, background = True)
    third, _, _ = attach(url)
    answer = other.rest()
    if check("answered", answer[-1].type == "commit", answer[-1].data):
        timer.record("unrelated", other.started, answer[-1].at)

    reply.send(text = ENDING)
    reply.release()
    endings = [[(e.type, e.json.get("text")) for e in s.rest()] for s in (watcher, joiner, third)]
    check("continued", endings == [[("delta", ENDING), ("commit", None)]] * 3, str(endings))
    gauge("spill_after_commit", dir_bytes(spill))

    stale = http.delete(url, headers = {"If-Match": created.headers["etag"]})
    check("guarded", stale.status == 412, "a stale ETag got %d" % stale.status)
    deleted = http.delete(url, headers = {"If-Match": http.get(url).headers.get("etag", "")})
    left = dir_bytes(spill)
    gauge("spill_after_delete", left)
    check("cleaned", deleted.status == 204 and left == 0, "status %d, %d bytes left" % (deleted.status, left))

def attach(url):
    stream = http.stream(url + "/events")
    snapshot = stream.next()
    return stream, snapshot, [http.get(page) for page in snapshot.json["pages"]]

def read_to(stream, offset):
    """Reads events up to the one whose id, the daemon's count of bytes, is offset."""
    events = []
    while not events or int(events[-1].id) < offset:
        event = stream.next()
        if not event or event.type != "delta":
            fail("the reply ended before byte", offset)
        events.append(event)
    return events

def joined(parts):
    return "".join([p["text"] for p in parts]), "".join([p["reasoning"] for p in parts])
