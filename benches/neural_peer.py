"""The peer of `benches/run neural`: the same jobs in Hugging Face transformers."""

import argparse
import random
from contextlib import AbstractContextManager
from pathlib import Path

import torch
from sentences import Sentence, read, spans_of, tags_of
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

IGNORED = -100
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PIECES_PER_PASS = 32_768 if DEVICE == "cuda" else 4096
# Without the instructions for it, bf16 is emulated and several times slower than f32.
HAS_BF16 = DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported()


class Tagger:
    def __init__(self, options: argparse.Namespace, tags: list[str] | None) -> None:
        self.options = options
        labels = {"id2label": dict(enumerate(tags))} if tags else {}
        self.tokenizer = AutoTokenizer.from_pretrained(options.model)
        self.model = AutoModelForTokenClassification.from_pretrained(
            options.model, attn_implementation="sdpa", **labels
        ).to(DEVICE)

    def precision(self) -> AbstractContextManager[None]:
        return torch.autocast(DEVICE, torch.bfloat16, HAS_BF16 and not self.options.pad_to)

    def encode(self, sentences: list[Sentence]) -> list[tuple[list[int], list[int]]]:
        """Each sentence's pieces, and the position of each word's first."""
        words = [sentence["tokens"] for sentence in sentences]
        limit = self.options.pad_to or min(512, self.model.config.max_position_embeddings)
        batch = self.tokenizer(words, is_split_into_words=True, truncation=True, max_length=limit)
        encoded = []
        for row, pieces in enumerate(batch["input_ids"]):
            owners = batch.word_ids(row)
            firsts = [
                at for at, word in enumerate(owners) if word is not None and word != owners[at - 1]
            ]
            encoded.append((pieces, firsts))
        return encoded

    def padded(self, rows: list[list[int]], value: int) -> torch.Tensor:
        width = self.options.pad_to or max(map(len, rows))
        return torch.tensor([row + [value] * (width - len(row)) for row in rows], device=DEVICE)

    def inputs(self, pieces: list[list[int]]) -> dict[str, torch.Tensor]:
        return {
            "input_ids": self.padded(pieces, self.tokenizer.pad_token_id),
            "attention_mask": self.padded([[1] * len(row) for row in pieces], 0),
        }

    def batches(self, lengths: list[int], rng: random.Random) -> list[list[int]]:
        """Grouped by length within pools, as transformers' own sampler does."""
        size = self.options.batch_size
        order = rng.sample(range(len(lengths)), len(lengths))
        if not self.options.pad_to:
            pool = size * max(1, min(50, len(order) // size // 4))
            pools = [order[start : start + pool] for start in range(0, len(order), pool)]
            order = [row for rows in pools for row in sorted(rows, key=lengths.__getitem__)]
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        return rng.sample(batches, len(batches))

    def passes(self, rows: list[int], lengths: list[int]) -> list[list[int]]:
        """Splits a batch that one very long sentence would pad beyond a CPU's memory."""
        passes: list[list[int]] = [[]]
        for row in sorted(rows, key=lengths.__getitem__):
            if passes[-1] and (len(passes[-1]) + 1) * lengths[row] > PIECES_PER_PASS:
                passes.append([])
            passes[-1].append(row)
        return passes

    def optimiser(self) -> torch.optim.Optimizer:
        groups: dict[tuple[bool, bool], list[torch.Tensor]] = {}
        for name, weight in self.model.named_parameters():
            groups.setdefault((name.startswith("classifier"), weight.ndim > 1), []).append(weight)
        settings = [
            {
                "params": weights,
                "lr": 5e-4 if in_head else self.options.learning_rate,
                "weight_decay": 0.01 if decays else 0.0,
            }
            for (in_head, decays), weights in groups.items()
        ]
        return torch.optim.AdamW(settings, fused=not self.options.pad_to)

    def train(self, sentences: list[Sentence]) -> None:
        index = {tag: number for number, tag in self.model.config.id2label.items()}
        encoded, targets = self.encode(sentences), []
        for (pieces, firsts), sentence in zip(encoded, sentences, strict=True):
            tagged = dict(zip(firsts, tags_of(sentence), strict=False))
            targets.append([index.get(tagged.get(at), IGNORED) for at in range(len(pieces))])
        rng, lengths = random.Random(1), [len(pieces) for pieces, _ in encoded]
        batches = [rows for _ in range(self.options.epochs) for rows in self.batches(lengths, rng)]
        optimiser = self.optimiser()
        schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
        model = self.model.train()
        if self.options.compile:
            model = torch.compile(model, mode="reduce-overhead", dynamic=True)
        for rows in batches:
            words = sum(len(encoded[row][1]) for row in rows)
            for part in self.passes(rows, lengths):
                inputs = self.inputs([encoded[row][0] for row in part])
                labels = self.padded([targets[row] for row in part], IGNORED)
                with self.precision():
                    loss = model(**inputs, labels=labels).loss
                (loss * sum(len(encoded[row][1]) for row in part) / words).backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()

    @torch.inference_mode()
    def f1(self, sentences: list[Sentence]) -> float:
        """Over exact spans of all labels."""
        self.model.eval()
        encoded, names = self.encode(sentences), self.model.config.id2label
        order = sorted(range(len(encoded)), key=lambda row: len(encoded[row][0]))
        size = 256 if DEVICE == "cuda" else 32
        correct = total = 0
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            with self.precision():
                logits = self.model(**self.inputs([encoded[row][0] for row in rows])).logits
            for row, best in zip(rows, logits.argmax(-1).tolist(), strict=True):
                found = spans_of([names[best[at]] for at in encoded[row][1]])
                gold = spans_of(tags_of(sentences[row]))
                correct, total = correct + len(found & gold), total + len(found) + len(gold)
        return 200 * correct / max(total, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("test")
    parser.add_argument("--train", help="fine-tune on this first, and save to ./model")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--learning-rate", type=float, default=2e-5)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--pad-to", type=int, help="as the papers: fixed width, f32, plain AdamW")
    options = parser.parse_args()
    torch.manual_seed(1)
    train = read(options.train) if options.train else []
    labels = sorted({span["label"] for sentence in train for span in sentence["spans"]})
    tags = ["O"] + [f"{place}-{label}" for label in labels for place in "BI"]
    tagger = Tagger(options, tags if train else None)
    if train:
        tagger.train(train)
        tagger.model.save_pretrained("model")
        tagger.tokenizer.save_pretrained("model")
    Path("f1").write_text(str(tagger.f1(read(options.test))))


if __name__ == "__main__":
    main()
