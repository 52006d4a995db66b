"""A loopback server that plays the model for a real agent, in the wire format of each."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from real_agents import texts

IDS = itertools.count(1)
REFUSAL = "refusal"


class Server(ThreadingHTTPServer):
    """`script` gives, for each request of the user's, the turns of the answer. A turn is a tool call, or REFUSAL."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_turn(self, body):
        """None stands for a closing text."""
        if not body.get("tools") and "input" not in body:
            return None
        results = 0
        for message in reversed(body.get("messages") or body.get("input") or body["contents"]):
            if is_tool_result(message):
                results += 1
            elif message.get("role") == "user" or message.get("type") == "agent_message":
                said = "\n".join(texts(message))
                for request, turns in self.script.items():
                    if request in said:
                        return turns[results] if results < len(turns) else None
        return None


def is_tool_result(message):
    marks = ('"tool_result"', '"role": "tool"', '_call_output"', '"functionResponse"')
    return any(mark in json.dumps(message) for mark in marks)


def anthropic(call, number):
    block = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": {"input_tokens": 100, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]


def responses(call, number):
    item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": call[0], "input": call[1]}
    elif call:
        namespace, _, name = call[0].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name, "arguments": json.dumps(call[1])}
        item |= {"namespace": namespace} if namespace else {}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def chat(call, number):
    delta = {"role": "assistant", "content": "Done."}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta = {"role": "assistant", "tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]}
    head = {"id": f"chat_{number}", "object": "chat.completion.chunk", "model": "m", "created": 0}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return [head | {"choices": [{"index": 0, "delta": delta}]}, head | {"choices": [end], "usage": usage}]


def gemini(call, _):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage}]


FORMATS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat, "streamGenerateContent": gemini}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        events = next((events for path, events in FORMATS.items() if self.path.split("?")[0].endswith(path)), None)
        turn = self.server.next_turn(body) if events else REFUSAL
        if turn == REFUSAL:
            error = {"error": {"type": "invalid_request_error", "code": 400, "message": "The model is away."}}
            return self.answer(400, "application/json", json.dumps(error))
        stream = ""
        for event in events(turn, next(IDS)):
            stream += f"event: {event['type']}\n" if "type" in event else ""
            stream += f"data: {json.dumps(event)}\n\n"
        return self.answer(200, "text/event-stream", stream + ("data: [DONE]\n\n" if events is chat else ""))

    def answer(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
