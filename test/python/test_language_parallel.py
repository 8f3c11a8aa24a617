"""Models that are split over two processes under torchrun, against the whole ones."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import hidet_mlir as hm
import torch.distributed as dist
from support import DEVICE, EXHAUSTIVE, TorchCase
from tiny_models import generate_greedily, make_model, make_prompts

PROMPTS = make_prompts(21, 1, 6)
# With the changes to each one's tiny config. Those after the first need --exhaustive.
ARCHITECTURES = {
    "qwen3_moe": {"num_hidden_layers": 1, "attention_bias": True, "tie_word_embeddings": True},
    "llama": {},
    "phi3": {},
    "gpt_oss": {},
}


def run_rank(folder, kinds):
    report = {}
    for kind in kinds:
        model = hm.LanguageModel.from_pretrained(folder / kind, DEVICE, page_size=16)
        inputs = model._parts.step.describe()["inputs"]
        report[kind] = {
            "greedy": [x.tokens for x in model.generate(PROMPTS, 8, stop_tokens=[])],
            "drawn": [x.tokens for x in model.generate(PROMPTS, 8, temperature=5)],
            "cache": model.statistics["cache_tokens"],
            "heads": next(x["shape"][1] for x in inputs if x["name"] == "keys.0"),
        }
    refusals = report["refusals"] = []
    odd = make_model("llama", num_key_value_heads=1)
    for attempt in (
        lambda: model.save(folder / "saved"),
        lambda: model.generate([5 + dist.get_rank()], 2),
        lambda: model.from_model(odd, None, DEVICE),
    ):
        try:
            attempt()
        except hm.Error as error:
            refusals.append(str(error))
    (folder / f"{dist.get_rank()}.json").write_text(json.dumps(report))
    dist.destroy_process_group()


class Parallel(TorchCase):
    def test_two_ranks(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        kinds = list(ARCHITECTURES)[: None if EXHAUSTIVE else 1]
        originals = {kind: make_model(kind, **ARCHITECTURES[kind]) for kind in kinds}
        for kind, original in originals.items():
            original.save_pretrained(folder / kind)
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        settings = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", **os.environ}
        command = [*torchrun, *meeting, __file__, folder, *kinds]
        subprocess.run(command, env=settings, check=True, timeout=600)
        first, second = (json.loads((folder / f"{rank}.json").read_text()) for rank in range(2))
        self.assertEqual(first, second)
        for kind, original in originals.items():
            expected = [generate_greedily(original, each, 8) for each in PROMPTS]
            self.assertEqual(first[kind]["greedy"], expected, kind)
        self.assertEqual(first["qwen3_moe"]["heads"], 1)
        reasons = "cannot be saved", "different calls.*split=False", "2 ranks do not divide"
        for refusal, reason in zip(first["refusals"], reasons, strict=True):
            self.assertRegex(refusal, reason)


if __name__ == "__main__":
    run_rank(Path(sys.argv[1]), sys.argv[2:])
