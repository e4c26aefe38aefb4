"""A model with no weights that the real Foundry runtime loads, and a catalog that lists it.

It has Qwen's window and control tokens. Each token has one fixed successor, so the last token
of the prompt decides the whole reply, and the chat template chooses that token.
Two messages get other replies. After TELL it says whether the runtime gave it a cache to go on
from, and after TOSS it has two replies that are equally likely.
"""

import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ALIAS, NAME = "qwen2.5-1.5b", "qwen2.5-1.5b-instruct-generic-cpu"
ANSWER, THOUGHT = "7391, and 284.", "Hm."
CALL = '[{"name": "read_file", "parameters": {"path": "server.toml"}}]'
END = "<|im_end|>"
TELL, FROM_START, FROM_CACHE = "Tell", "<start>", "<cache>"
TOSS, HEADS, TAILS = "Toss", "<heads>", "<tails>"
REPLIES = [
    ["<|say|>", ANSWER, END],
    ["<|frame|>", "MESSAGE\n", ANSWER],  # Under `tools`, Foundry wants this before any text.
    ["<|call|>", "<tool_call>", CALL, "</tool_call>", END],
    ["<|muse|>", "<think>", THOUGHT, "</think>", ANSWER],
    ["<|tell|>", FROM_START, END],
    ["<|toss|>", HEADS, END],
    [FROM_CACHE, END],
    [TAILS, END],
]
# Foundry describes the tools itself, in the system message.
TEMPLATE = """
{%- set tools = messages[0].content.split("MESSAGE") | length > 1 -%}
{%- for message in messages -%}
  <|im_start|>{{ message.role }}\n
  {%- if message.role == "assistant" -%}
    {{ "<|tell|>" if messages[loop.index0 - 1].content == "Tell" else "<|say|>" }}
  {%- endif -%}
  {{ message.content or "" }}<|im_end|>
{%- endfor -%}
{%- if add_generation_prompt -%}
  <|im_start|>assistant\n
  {%- if tools %}{{ "<|frame|>" if messages[-1].role == "tool" else "<|call|>" }}
  {%- elif messages[-1].content == "Tell" %}<|tell|>
  {%- elif messages[-1].content == "Toss" %}<|toss|>
  {%- elif enable_thinking is not defined or enable_thinking %}<|muse|>
  {%- else %}<|say|>{% endif -%}
{%- endif -%}
"""
# As Qwen3's does, this one turns thinking off with an empty thought that the history then lacks.
FORGETFUL_TEMPLATE = TEMPLATE.replace(
    "  {%- if tools %}",
    "  {%- if enable_thinking is false %}<think></think>{% endif -%}{%- if tools %}",
)
# How a byte-level tokenizer spells the 256 bytes.
ALPHABET = [chr(n) for n in [*range(33, 127), *range(161, 173), *range(174, 324)]]
HEAD = 16
FLOAT, INT32, INT64 = 1, 6, 7  # ONNX's numbers for types.


def message(*fields):
    """A protocol buffer, from pairs of a field's number and an int, some text or some bytes."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            value = value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def node(kind, inputs, outputs, domain="", **numbers):
    attributes = [(5, message((1, name), (3, n), (20, 2))) for name, n in numbers.items()]
    ends = [*((1, name) for name in inputs), *((2, name) for name in outputs)]
    return 1, message(*ends, (4, kind), *attributes, (7, domain))


def constant(name, kind, shape, values):
    data = struct.pack(f"<{len(values)}{'f' if kind == FLOAT else 'q'}", *values)
    return 5, message(*((1, size) for size in shape), (2, kind), (8, name), (9, data))


def port(field, name, kind, *shape):
    sizes = message(*((1, message((1 if isinstance(n, int) else 2, n))) for n in shape))
    return field, message((1, name), (2, message((1, message((1, kind), (2, sizes))))))


def network(from_start, from_cache):
    """The ONNX file: a table of scores, and one attention node, since the runtime wants a cache.

    Each argument lists every token's successors. The second is for a cache that is not empty.
    """
    size = len(from_start)
    scores = [100.0 * (n in best) for best in from_start + from_cache for n in range(size)]
    past, present = (
        [f"{when}.0.{part}" for part in ("key", "value")] for when in ("past_key_values", "present")
    )
    graph = message(
        node("Gather", ["zeros", "input_ids"], ["x"]),
        node("ReduceSum", ["attention_mask", "one"], ["lengths"], keepdims=0),
        node("Sub", ["lengths", "one"], ["last"]),
        node("Cast", ["last"], ["last32"], to=INT32),
        node("Shape", ["attention_mask"], ["total"], start=1),
        node("Cast", ["total"], ["total32"], to=INT32),
        node("Shape", ["input_ids"], ["fed"], start=1),
        node("Sub", ["total", "fed"], ["held"]),
        node("Min", ["held", "one"], ["has_cache"]),
        node("Mul", ["has_cache", "size"], ["first_row"]),
        node("Add", ["input_ids", "first_row"], ["rows"]),
        node("Gather", ["scores", "rows"], ["logits"]),
        node(
            "GroupQueryAttention",
            ["x", "x", "x", *past, "last32", "total32"],
            ["unused", *present],
            "com.microsoft",
            num_heads=1,
            kv_num_heads=1,
        ),
        (2, "puppet"),
        constant("scores", FLOAT, [2 * size, size], scores),
        constant("size", INT64, [1], [size]),
        constant("zeros", FLOAT, [size, HEAD], [0.0] * size * HEAD),
        constant("one", INT64, [1], [1]),
        port(11, "input_ids", INT64, "batch", "new"),
        port(11, "attention_mask", INT64, "batch", "all"),
        *(port(11, name, FLOAT, "batch", 1, "old", HEAD) for name in past),
        port(12, "logits", FLOAT, "batch", "new", size),
        *(port(12, name, FLOAT, "batch", 1, "all", HEAD) for name in present),
    )
    return message(
        (1, 10), (7, graph), (8, message((2, 21))), (8, message((1, "com.microsoft"), (2, 1)))
    )


def make(folder, window=32_768, reasons=True, template=TEMPLATE, family="qwen2"):
    """Write the model's folder. Only a model that `reasons` names the tokens of its thinking."""
    phrases = list(
        dict.fromkeys(["<|im_start|>", *(token for reply in REPLIES for token in reply)])
    )
    spelled = {phrase: phrase.replace(" ", "Ġ").replace("\n", "Ċ") for phrase in phrases}
    vocabulary = {token: n for n, token in enumerate([*ALPHABET, *spelled.values()])}
    number = {phrase: vocabulary[token] for phrase, token in spelled.items()}
    successors = [[number[END]]] * len(vocabulary)
    for reply in REPLIES:
        for token, following in zip(reply, reply[1:], strict=False):
            successors[number[token]] = [number[following]]
    successors[number["<|toss|>"]] = [number[HEADS], number[TAILS]]
    from_cache = successors.copy()
    from_cache[number["<|tell|>"]] = [number[FROM_CACHE]]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            {"id": n, "content": phrase, "special": phrase.startswith("<|"), **flags}
            for phrase, n in number.items()
            if phrase.startswith("<")
        ],
        "pre_tokenizer": bytewise,
        "decoder": bytewise,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }
    sizes = {"head_size": HEAD, "hidden_size": HEAD, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 1, "num_key_value_heads": 1}
    marks = {"eos": END, "pad": END, "bos": "<|im_start|>"}
    marks |= {"bot": "<tool_call>", "eot": "</tool_call>"}
    marks |= {"bor": "<think>", "eor": "</think>"} if reasons else {}
    model = {f"{mark}_token_id": number[token] for mark, token in marks.items()}
    model |= {"type": family, "context_length": window, "vocab_size": len(vocabulary)}
    model["decoder"] = {"filename": "model.onnx", **sizes}
    search = {"max_length": window, "past_present_share_buffer": True, "top_k": 1}
    files = {
        "tokenizer.json": tokenizer,
        "tokenizer_config.json": {"tokenizer_class": "GPT2Tokenizer", "eos_token": END},
        "genai_config.json": {"model": model, "search": search},
        "inference_model.json": {"Name": f"{NAME}:4"},
    }
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content), "utf-8")
    (folder / "chat_template.jinja").write_text(template, "utf-8")
    (folder / "model.onnx").write_bytes(network(successors, from_cache))
    return folder


def download(home, **options):
    """Put the model where Foundry keeps its downloads."""
    return make(home / "foundry/cache/models/Microsoft" / f"{NAME}-4" / "v4", **options)


class Listing(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        build = {"modelType": "ONNX", "device": "cpu", "executionProvider": "CPUExecutionProvider"}
        about = {"alias": ALIAS, "publisher": "Microsoft", "inferenceTasks": ["chat-completion"]}
        entry = {
            "assetId": f"azureml://registries/azureml/models/{NAME}/versions/4",
            "annotations": {
                "systemCatalogData": about
                | {"supportsToolCalling": True, "supportsReasoning": True}
            },
            "properties": {"name": NAME, "version": 4, "variantInfo": {"variantMetadata": build}},
        }
        body = json.dumps({"value": [entry]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Catalog(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Listing)
        self.url = f"http://127.0.0.1:{self.server_port}/asset-gallery/v1.0/models"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
