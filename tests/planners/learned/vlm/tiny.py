"""A model of SmolVLM's architecture with random weights, small enough to tune in a test."""

from importlib.resources import files

from benchmarks.street.world import StreetWorld

WORDS = (
    " move turn wait subgoal [marker Walk straight ahead. Turn degrees to the left, right, "
    "still facing the same way. Stand for -move-turn-wait-left-right During camera scene"
)
TEMPLATE = (
    "<s>{% for message in messages %}{{ message['role'] }}:{% for part in message['content'] %}"
    "{{ ' ' + part['text'] if part['type'] == 'text' else '<image>' }}{% endfor %}"
    "<end_of_utterance>\n{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
)


def make_tiny(folder, seed=0, context=8192, dropout=0.05):
    import tokenizers
    import torch
    import transformers

    words = tokenizers.ByteLevelBPETokenizer()
    text = files("planners.models").joinpath("prompt.txt").read_text()
    text += StreetWorld.task + WORDS
    words.train_from_iterator([text] * 2, 1000, show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words._tokenizer, bos_token="<s>", pad_token="<pad>"
    )
    side = {"longest_edge": 32}
    pictures = transformers.Idefics3ImageProcessorPil(size=side, max_image_size=side)
    processor = transformers.Idefics3Processor(pictures, tokenizer, 4, chat_template=TEMPLATE)
    sizes = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
    }
    language = {"vocab_size": len(tokenizer), "max_position_embeddings": context}
    config = transformers.Idefics3Config(
        vision_config=sizes | {"image_size": 32, "patch_size": 8},
        text_config=sizes | language | {"model_type": "llama", "attention_dropout": dropout},
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=tokenizer.pad_token_id,
        scale_factor=2,
    )
    torch.manual_seed(seed)
    model = transformers.Idefics3ForConditionalGeneration(config)
    with torch.no_grad():  # so that what it reads makes a clear difference to what it says
        for weight in model.parameters():
            if weight.ndim > 1:
                weight.normal_(0, 0.2)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
