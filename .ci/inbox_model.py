"""A scripted model on loopback for the container check. It tags and files Inbox/Dentist.md."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

CALLS = [
    ("search", {"query": "check-up"}),
    ("properties", {"path": "Inbox/Dentist.md", "add_tags": ["health"]}),
    ("move", {"from": "Inbox/Dentist.md", "to": "Health/"}),
]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        choice = {"message": {"role": "assistant", "content": "It is about health."}, "finish_reason": "stop"}
        if turn < len(CALLS):
            name, arguments = CALLS[turn]
            call = {"id": f"call_{turn}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            choice = {"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
        body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


HTTPServer(("127.0.0.1", int(sys.argv[1])), Model).serve_forever()
