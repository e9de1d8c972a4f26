"""Tiny speech models with seeded weights."""

from pathlib import Path

TINY = {
    "hidden_size": 16,
    "intermediate_size": 48,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "conv_dim": (16,) * 7,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 2,
    "vocab_size": 8,
}


def seeded_model(class_name="Wav2Vec2Model", seed=0, **changes):
    """No bias is 0 and no norm's gain is 1, so that leaving one out shows."""
    import torch
    import transformers

    model_class = getattr(transformers, class_name)
    torch.manual_seed(seed)
    model = model_class(model_class.config_class(**TINY | changes)).eval()
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if tensor.is_floating_point() and "conv.weight" not in name:
                tensor += 0.2 * torch.rand_like(tensor) if "running_var" in name else 0.1 * torch.randn_like(tensor)
    return model


def write_backbone(folder, class_name="Wav2Vec2Model", seed=0, **changes) -> Path:
    """A folder as `save_pretrained` writes it."""
    seeded_model(class_name, seed, **changes).save_pretrained(folder)
    return Path(folder)
