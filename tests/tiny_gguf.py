"""A GGUF model that the real llama.cpp runs, written in a moment. Its weights are random."""

import gguf
import numpy as np

SPECIAL = ["<unk>", "<s>", "<|im_end|>", "<|im_start|>"]
LETTERS = [chr(code) for code in range(33, 127)] + ["▁"]
BYTES = [f"<0x{code:02X}>" for code in range(256)]
# One token that is a whole call. The model writes it only if `logit_bias` says so.
CALL = '<tool_call>\n{"name": "look", "arguments": {"a": "b"}}\n</tool_call>'
TOOLS = "{% for t in tools or [] %}{{ t | tojson }}\n{% endfor %}"
CALLS = (
    "{% for c in m.tool_calls or [] %}<tool_call>\n"
    '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}'
    "\n</tool_call>{% endfor %}"
)


def template(tools=TOOLS, calls=CALLS):
    turn = "<|im_start|>{{ m.role }}\n{{ m.content }}" + calls + "<|im_end|>\n"
    start = "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    return tools + "{% for m in messages %}" + turn + "{% endfor %}" + start


def write(path, chat_template=None, context=8192, tensors_per_part=0):
    """Returns the first file. The model writes letters for ever, a token for each."""
    tokens, width, random = SPECIAL + LETTERS + BYTES + [CALL], 32, np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, "llama", split_max_tensors=tensors_per_part)
    writer.add_context_length(context)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(width)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([2, 3, 3, 3] + [1] * len(LETTERS) + [6] * len(BYTES) + [4])
    writer.add_eos_token_id(2)
    writer.add_add_space_prefix(False)
    writer.add_chat_template(chat_template or template())

    def weights(rows):
        return random.normal(size=(rows, width)).astype(np.float32)

    writer.add_tensor("token_embd.weight", weights(len(tokens)))
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", weights(width) / width)
    is_letter = np.array([[token.isalpha()] for token in tokens])
    writer.add_tensor("output.weight", weights(len(tokens)) * is_letter)
    return save(writer, path)


def save(writer, path):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return min(path.parent.glob(f"{path.stem}*.gguf"))
