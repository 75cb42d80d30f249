"""A scripted model on loopback for the container check. It tags and files Inbox/Dentist.md, counts
pictures, and transcribes recordings once four are in flight."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHOICES = {"folder": "Health", "tags": ["health"]}
FOUR_UPLOADS = threading.Barrier(4, timeout=120)


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        is_upload = self.path.endswith("/transcriptions")
        if is_upload:
            FOUR_UPLOADS.wait()
        request = self.rfile.read(int(self.headers["content-length"]))
        pictures = request.count(b"data:image/")
        content = f"{pictures} pictures" if pictures else json.dumps(CHOICES)
        choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        answer = {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}
        body = json.dumps({"text": f"Heard {len(request) // 10**6} megabytes."} if is_upload else answer).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Model).serve_forever()
