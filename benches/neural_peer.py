"""The peer of `benches/run neural`: the same jobs in Hugging Face transformers."""

import argparse
import random
import statistics
from contextlib import AbstractContextManager
from itertools import product
from pathlib import Path

import torch
from sentences import Sentence, read, spans_of, tags_of
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    PreTrainedTokenizerBase,
    get_linear_schedule_with_warmup,
)

IGNORED = -100
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PIECES_PER_PASS = 32_768 if DEVICE == "cuda" else 4096
# Without the instructions for it, bf16 is emulated and several times slower than f32.
HAS_BF16 = DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported()


class Tagger:
    def __init__(
        self,
        options: argparse.Namespace,
        tokenizer: PreTrainedTokenizerBase,
        tags: list[str] | None,
    ) -> None:
        self.options, self.tokenizer = options, tokenizer
        labels = {"id2label": dict(enumerate(tags))} if tags else {}
        self.model = AutoModelForTokenClassification.from_pretrained(
            options.model, attn_implementation="sdpa", **labels
        ).to(DEVICE)

    def precision(self) -> AbstractContextManager[None]:
        in_f32 = self.options.f32 or self.options.pad_to
        return torch.autocast(DEVICE, torch.bfloat16, HAS_BF16 and not in_f32)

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
        padded = [row + [value] * (width - len(row)) for row in rows]
        # From pinned memory, the copy does not wait for the GPU.
        return torch.tensor(padded, pin_memory=DEVICE == "cuda").to(DEVICE, non_blocking=True)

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

    def optimiser(self, learning_rate: float) -> torch.optim.Optimizer:
        groups: dict[tuple[bool, bool], list[torch.Tensor]] = {}
        for name, weight in self.model.named_parameters():
            groups.setdefault((name.startswith("classifier"), weight.ndim > 1), []).append(weight)
        settings = [
            {
                "params": weights,
                "lr": 5e-4 if in_head else learning_rate,
                "weight_decay": 0.01 if decays else 0.0,
            }
            for (in_head, decays), weights in groups.items()
        ]
        return torch.optim.AdamW(settings, fused=not self.options.pad_to)

    def train(self, sentences: list[Sentence], learning_rate: float, seed: int) -> None:
        index = {tag: number for number, tag in self.model.config.id2label.items()}
        encoded, targets = self.encode(sentences), []
        for (pieces, firsts), sentence in zip(encoded, sentences, strict=True):
            tagged = dict(zip(firsts, tags_of(sentence), strict=False))
            targets.append([index.get(tagged.get(at), IGNORED) for at in range(len(pieces))])
        rng, lengths = random.Random(seed), [len(pieces) for pieces, _ in encoded]
        batches = [rows for _ in range(self.options.epochs) for rows in self.batches(lengths, rng)]
        optimiser = self.optimiser(learning_rate)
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
    parser.add_argument("--learning-rate", type=float, nargs="+", default=[2e-5])
    parser.add_argument("--seed", type=int, nargs="+", default=[1])
    parser.add_argument("--f32", action="store_true")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--pad-to", type=int, help="as the papers: fixed width, f32, plain AdamW")
    options = parser.parse_args()
    # cuDNN's attention makes a plan for each new shape, which doubles the time of a training.
    torch.backends.cuda.enable_cudnn_sdp(False)
    train = read(options.train) if options.train else []
    labels = sorted({span["label"] for sentence in train for span in sentence["spans"]})
    tags = ["O"] + [f"{place}-{label}" for label in labels for place in "BI"]
    test, scores = read(options.test), []
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    for learning_rate, seed in product(options.learning_rate, options.seed):
        torch.manual_seed(seed)
        tagger = Tagger(options, tokenizer, tags if train else None)
        if train:
            tagger.train(train, learning_rate, seed)
            tagger.model.save_pretrained("model")
            tokenizer.save_pretrained("model")
        scores.append(tagger.f1(test))
    Path("f1").write_text(str(statistics.mean(scores)))


if __name__ == "__main__":
    main()
