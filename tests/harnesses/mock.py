"""A model server that speaks the four harnesses' protocols. `answer(request)` decides each turn."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tool_names(body):
    """The tools that a request offers, each with its namespace, if any."""
    found = []
    inline = [tool for item in body.get("input", []) if isinstance(item, dict) for tool in item.get("tools", [])]
    for tool in body.get("tools", []) + inline:
        for inner in tool.get("functionDeclarations") or tool.get("tools") or [tool.get("function", tool)]:
            found.append((inner.get("name", inner.get("type")), tool.get("name") if "tools" in tool else None))
    return found


def anthropic(text, call):
    block = {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}} if call else {"type": "text", "text": ""}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(call["args"])} if call else {"type": "text_delta", "text": text}
    message = {"id": "msg_" + (call["id"] if call else "last"), "type": "message", "role": "assistant", "model": "mock", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": {"input_tokens": 20, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


def responses(text, call):
    item = {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    if call:
        item = {"type": "function_call", "call_id": call["id"], "name": call["name"], "namespace": call["space"], "arguments": json.dumps(call["args"])}
    usage = {"input_tokens": 20, "output_tokens": 5, "total_tokens": 25}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    ]


def chat(text, call):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call["name"], "arguments": json.dumps(call["args"])}
        delta = {"role": "assistant", "tool_calls": [{"index": 0, "id": call["id"], "type": "function", "function": function}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return [{"choices": [choice], "usage": {"prompt_tokens": 20, "completion_tokens": 5}}]


def gemini(text, call):
    part = {"functionCall": {"name": call["name"], "args": call["args"]}} if call else {"text": text}
    usage = {"promptTokenCount": 20, "candidatesTokenCount": 5, "totalTokenCount": 25}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage}]


class Mock(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.play([])
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, turns):
        """A turn is text, (the end of a tool's name, arguments), or an HTTP status. The last is repeated."""
        self.turns, self.requests = turns, []

    def handle_error(self, *_):
        """A harness that is stopped hangs up."""


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        ends = {"/messages": anthropic, "/responses": responses, "/completions": chat, "streamGenerateContent": gemini}
        speak = next((speak for end, speak in ends.items() if self.path.split("?")[0].endswith(end)), None)
        if not speak:
            return self.reply(404, "application/json", "{}")
        mock = self.server
        turn, call = mock.turns[min(len(mock.requests), len(mock.turns) - 1)], None
        mock.requests.append(body)
        if isinstance(turn, int):
            error = {"type": "invalid_request_error", "code": turn, "message": "the mock refuses"}
            return self.reply(turn, "application/json", json.dumps({"type": "error", "error": error}))
        if isinstance(turn, tuple):

            def plain(name):
                return name.replace("-", "_").lower()

            name, space = next((tool for tool in tool_names(body) if plain(tool[0]).endswith(plain(turn[0]))), (turn[0], None))
            call = {"id": f"call_{len(mock.requests)}", "name": name, "space": space, "args": turn[1]}
        events = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in speak(turn, call)]
        self.reply(200, "text/event-stream", "".join(events) + ("data: [DONE]\n\n" if speak is chat else ""))
