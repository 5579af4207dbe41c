"""The tags that models put round their reasoning and their answers.

A server that knows a model's chat template takes them out. Others pass them on in the reply.
"""

import re

_NAMES = [
    rf"(?:[a-z]{{1,12}}[:|_])?{word}(?:[:_][a-z]{{1,12}})?"  # as in `seed:think` or `think_fast`
    for word in ("think(?:ing)?", "thoughts?", "reasoning", "reflection", "scratchpad", "analysis")
]
_CONVENTIONS = (
    # What starts the reasoning, and what ends it. A template may put the start in the prompt.
    *((f"(?i:<{name}>)", f"(?i:</{name}>)") for name in _NAMES),  # DeepSeek, Qwen, Seed, MiniMax
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    (r"◁think▷", r"◁/think▷"),  # Kimi VL
    (r"<\|open\|> ?think", r"<\|close\|> ?think ?<\|sep\|>"),  # Kimi K3
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|channel>", r"<channel\|>"),  # Gemma 4
    (r"<unused94>", r"<unused95>"),  # MedGemma
    (r"\[unused16\]", r"\[unused17\]"),  # Pangu
    (r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),  # PLaMo
    (r"<\|think(?::start)?\|>", r"<\|think:end\|>|<\|content\|>"),  # Solar
    (r"<\|content_thinking\|>", r"<\|content_text\|>"),  # Inkling
    (r"to=self<\|message\|>", r"to=user<\|message\|>"),  # Muse
    (r"<\|im_start\|>assistant/think", r"<\|im_end\|>\s?<\|im_start\|>assistant\n"),  # HyperCLOVA
    # gpt-oss, as it is written and with its special tokens dropped.
    (
        r"<\|channel\|>(?:analysis|commentary)",
        r"<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>",
    ),
    (r"\Aanalysis(?=[A-Z{])", r"assistantfinal"),
    (r"\AHere are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
)
_STARTS = re.compile("|".join(f"({start})" for start, _ in _CONVENTIONS))
_OWN_END = dict(enumerate((re.compile(end) for _, end in _CONVENTIONS), start=1))
# Granite's start is left out, since other models use the same words and never these.
_ENDS = re.compile("|".join([*(end for _, end in _CONVENTIONS), r"Here(?:'s| is) my response:"]))

# No other tag is dropped, since it may close a draft.
_ANSWER_TAGS = re.compile(
    r"(?i:</?(?:answer|final_answer|response|output|solution)>)"
    r"|<\|(?:begin|end)_of_(?:box|solution)\|>|<\|(?:START|END)_(?:RESPONSE|TEXT)\|>"
    r"|<\|(?:open|close)\|> ?(?:response|message) ?<\|sep\|>|\[END FINAL RESPONSE\]"
    # And those that end a turn.
    r"|</s>|<eos>|<end_of_(?:turn|utterance)>|<turn\|>|<seed:eos>|\[\|endofturn\|\]|\[unused10\]"
    r"|<\uff5cend\u2581of\u2581sentence\uff5c>|<\|(?:im[_:]end|eot|eot_id|end|return|endoftext"
    r"|end_of_text|endofturn|assistant_end|end_message|END_OF_TURN_TOKEN|plamo:tag)\|>"
)


def after_reasoning(reply: str) -> str | None:
    """What a reply says once its reasoning is over, or None if it stops while reasoning."""
    text, position = reply.lstrip(), 0
    while start := _STARTS.search(text, position):
        assert start.lastindex
        if not (end := _OWN_END[start.lastindex].search(text, start.end())):
            return None
        position = end.end()
    return _ENDS.split(text[position:])[-1]


def split_at_answer_tags(text: str) -> list[str]:
    """The pieces of `text` between the tags that wrap an answer or end a turn."""
    return _ANSWER_TAGS.split(text)
