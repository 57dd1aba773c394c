"""A tiny SAM and text encoder with random weights, and simulated cones in ConeQuest's layout."""

import csv

import numpy as np
import onnx
import tokenizers
import torch
import transformers

from offline_training.text_guided.phrasings import read_phrasings
from offline_training.text_guided.runs import CONE_PHRASINGS

from .tiny_data import write

TILES = {"E084_N12": "Isidis Planitia", "E-014_N38": "Acidalia Planitia", "E-044_N10": "Hypanis"}


def write_sam(folder):
    torch.manual_seed(0)
    vision = {"hidden_size": 32, "output_channels": 64, "num_pos_feats": 32, "mlp_dim": 32}
    vision |= {"num_hidden_layers": 2, "num_attention_heads": 2, "global_attn_indexes": [1]}
    vision |= {"image_size": 128, "window_size": 4, "initializer_range": 0.1}
    decoder = {"hidden_size": 64, "mlp_dim": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.SamConfig(
        vision_config=vision, prompt_encoder_config={"hidden_size": 64}, mask_decoder_config=decoder
    )
    transformers.SamModel(config).save_pretrained(folder)
    return folder


def write_text_encoder(folder, seed=0):
    """A BERT of no layers is a table of words, which one ONNX node can look up."""
    torch.manual_seed(seed)
    splits = (*read_phrasings().values(), *read_phrasings(CONE_PHRASINGS).values())
    texts = [text for split in splits for texts in split.classes.values() for text in texts]
    words = ["[PAD]", "[UNK]", *sorted(set(" ".join(texts).split()))]
    ids = {word: index for index, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]")
    shape = {"hidden_size": 48, "num_hidden_layers": 0, "vocab_size": len(words)}
    model = transformers.BertModel(transformers.BertConfig(**shape)).eval().requires_grad_(False)
    model.embeddings.position_embeddings.weight.zero_()
    model.embeddings.token_type_embeddings.weight.zero_()
    for part in (wrapped, model):
        part.save_pretrained(folder)
    graph = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 18]>
        g (int64[1, n] input_ids) => (float[1, n, 48] out) { out = Gather(table, input_ids) }""")
    table = model(torch.arange(len(words))[:, None])[0][:, 0].numpy()
    graph.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    (folder / "onnx").mkdir()
    onnx.save(graph, folder / "onnx/model.onnx")
    return folder


def orbital_patch(seed, cones, side=128):
    """Pitted cones on a plain, lit from the side, and their mask of 0 and 1."""
    random, (y, x) = np.random.default_rng(seed), np.indices((side, side))
    height = np.zeros((side, side))
    for _ in range(cones):
        radius, middle = random.uniform(0.2, 0.3) * side, random.uniform(0.2, 0.8, 2) * side
        away = np.hypot(x - middle[0], y - middle[1]) / radius
        height = np.maximum(height, 0.5 * radius * np.minimum(1 - away, 0.5 + away))
    grey = 120 + 150 * np.gradient(height, axis=1) + random.normal(0, 4, height.shape)
    return grey.clip(1, 255).astype(np.uint8), (height > 0).astype(np.uint8)


def write_conequest(root):
    """A tile for each region. One patch in three has no cone, and one of each tile has no split."""
    rows = [["Patch Id", "Region", "Number of Cones", "Size", "BM-1 Set", "BM-2 Set"]]
    for tile, region in TILES.items():
        for index, split in enumerate(["train"] * 6 + ["val"] * 3 + ["test"] * 3 + [""]):
            name, cones = f"{tile}_{index:05d}.tif", index % 3
            patch = orbital_patch(len(rows), cones)
            for part, pixels in zip(("input_dir", "output_dir"), patch, strict=True):
                write(root / tile / part / name, pixels)
            rows.append([name, region, cones, "", split, ""])
    with (root / "ConeQuest_data.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return root
