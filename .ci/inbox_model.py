"""A scripted model on loopback for the container check. It tags and files Inbox/Dentist.md."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

CHOICES = {"folder": "Health", "tags": ["health"]}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        choice = {"message": {"role": "assistant", "content": json.dumps(CHOICES)}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


HTTPServer(("127.0.0.1", int(sys.argv[1])), Model).serve_forever()
