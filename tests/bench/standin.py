"""An instant model on loopback. It speaks enough of two wire formats for us and for the peers."""

import json
import random
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
DIMENSIONS = 384
# Encoding fresh vectors would make the stand-in the slow part.
VECTORS = [json.dumps([round(random.gauss(0, 1), 3) for _ in range(DIMENSIONS)]) for _ in range(4096)]


class Fault:
    """An error status, after `delay` seconds. With no status, the connection just closes."""

    def __init__(self, status=None, delay=0):
        self.status, self.delay = status, delay


def turn_of(request):
    return sum(message["role"] == "assistant" for message in request["messages"])


class StandIn(ThreadingHTTPServer):
    """`script` maps a chat request to an answer, a list of (tool, arguments), or a Fault."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, script=lambda request: "Done."):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.chats = script, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """A client that gives up on a stalled request is part of the soak."""

    def take(self):
        """The bodies of the chat requests since the last call."""
        chats, self.chats = self.chats, []
        return chats


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send(json.dumps({"object": "list", "data": [{"id": "instant", "context_length": 200000}]}))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        request, path = json.loads(body), self.path.split("?")[0]
        if path.endswith("/embeddings"):
            vectors = (VECTORS[zlib.crc32(text.encode()) % len(VECTORS)] for text in request["input"])
            data = ",".join(f'{{"index":{index},"embedding":{vector}}}' for index, vector in enumerate(vectors))
            return self.send(f'{{"data":[{data}],"usage":{json.dumps(USAGE)}}}')
        if not path.endswith(("/messages", "/chat/completions")):
            return self.send("{}", status=404)
        self.server.chats.append(body)
        reply = self.server.script(request)
        if isinstance(reply, Fault):
            time.sleep(reply.delay)
            self.close_connection = reply.status is None
            return reply.status and self.send('{"error":{"message":"injected"}}', status=reply.status)
        self.anthropic(reply) if path.endswith("/messages") else self.chat(request, reply)

    def chat(self, request, reply):
        message, finish = {"role": "assistant", "content": reply}, "stop"
        if not isinstance(reply, str):
            calls = [
                {"id": f"call_{turn_of(request)}_{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
                for n, (name, arguments) in enumerate(reply)
            ]
            message, finish = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
        part = "delta" if request.get("stream") else "message"
        whole = json.dumps({"id": "1", "model": "instant", "usage": USAGE, "choices": [{"index": 0, part: message, "finish_reason": finish}]})
        self.send(f"data: {whole}\n\ndata: [DONE]\n\n", "text/event-stream") if part == "delta" else self.send(whole)

    def anthropic(self, text):
        usage = {"input_tokens": 100, "output_tokens": 10}
        events = [
            ("message_start", {"message": {"id": "1", "type": "message", "role": "assistant", "model": "instant", "content": [], "usage": usage}}),
            ("content_block_start", {"index": 0, "content_block": {"type": "text", "text": ""}}),
            ("content_block_delta", {"index": 0, "delta": {"type": "text_delta", "text": text}}),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": {"stop_reason": "end_turn"}, "usage": usage}),
            ("message_stop", {}),
        ]
        stream = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **event})}\n\n" for kind, event in events)
        self.send(stream, "text/event-stream")

    def send(self, text, kind="application/json", status=200):
        body = text.encode()
        head = f"HTTP/1.1 {status} -\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n"
        self.wfile.write((head + ("retry-after-ms: 10\r\n" if status != 200 else "") + "\r\n").encode() + body)
