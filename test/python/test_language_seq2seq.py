"""Encoder-decoders against transformers."""

import json
import subprocess
import sys
import tempfile

import hidet_mlir as hm
import numpy as np
import torch
import transformers
from support import DEVICE, TorchCase
from tiny_models import find_checkpoint, generate_greedily, make_model, make_prompts

RATE = 16000
WITHOUT_PYTORCH = """
import json, sys
sys.modules["torch"] = None
import hidet_mlir as hm
model = hm.LanguageModel.load(sys.argv[1])
print([each.tokens for each in model.generate(json.load(sys.stdin), 12)])
"""


def make_sound(seconds, pitch):
    time = np.arange(int(seconds * RATE)) / RATE
    return (0.3 * np.sin(2 * np.pi * pitch * time * (1 + time)) * np.sin(9 * time)).astype(
        "float32"
    )


def transcribe(original, extractor, sound, count, **options):
    """The tokens after the decoder's prompt, with the one that stops it."""
    features = extractor(sound, sampling_rate=RATE, return_tensors="pt").input_features
    result = original.generate(
        features, max_new_tokens=count, return_dict_in_generate=True, **options
    )
    return result["sequences"][0, 4:].tolist()


class EncoderDecoders(TorchCase):
    def check_saved(self, model, prompts):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        model.save(folder)
        command = [sys.executable, "-c", WITHOUT_PYTORCH, folder]
        output = subprocess.check_output(command, input=json.dumps(prompts), text=True)
        self.assertEqual(json.loads(output), [each.tokens for each in model.generate(prompts, 12)])

    def test_text(self):
        """The answers are longer than the distance from which the bias stays the same."""
        buckets = {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12}
        layers = {"decoder_start_token_id": 0}
        original = make_model("t5", transformers.AutoModelForSeq2SeqLM, **buckets, **layers)
        model = hm.LanguageModel.from_model(original, device=DEVICE, page_size=16, max_sequences=2)
        prompts = make_prompts(37, 1, 9)
        results = model.generate(prompts, 24, stop_tokens=[], logprobs=True)
        for prompt, result in zip(prompts, results, strict=True):
            self.assertEqual(result.tokens, generate_greedily(original, prompt, 24))
            tokens = torch.tensor([result.tokens])
            scores = original(torch.tensor([prompt]), labels=tokens).logits[0].log_softmax(-1)
            np.testing.assert_allclose(result.logprobs, scores.gather(1, tokens.T)[:, 0], atol=2e-3)
        self.assertEqual([pool["used"] for pool in model.statistics["pools"]], [0, 0])
        for prompt, reason in ([], "at least one token"), ([160], "cannot read these 1 tokens"):
            with self.assertRaisesRegex(hm.Error, reason):
                model.generate([prompt])
        self.check_saved(model, prompts)

    def test_speech(self):
        sizes = {"encoder_layers": 1, "decoder_layers": 1, "max_source_positions": 50}
        original = make_model("whisper", transformers.AutoModelForSpeechSeq2Seq, **sizes)
        original.generation_config = transformers.GenerationConfig(
            decoder_start_token_id=2,
            eos_token_id=1,
            pad_token_id=1,
            lang_to_id={"<|en|>": 3, "<|de|>": 4, "<|fr|>": 5},
            task_to_id={"transcribe": 6, "translate": 7},
            no_timestamps_token_id=159,
            is_multilingual=True,
            suppress_tokens=list(range(2, 60)),
            begin_suppress_tokens=[1, *range(60, 140)],
        )
        extractor = transformers.WhisperFeatureExtractor(chunk_length=1)
        with self.assertRaisesRegex(hm.Error, "no feature extractor is given"):
            hm.LanguageModel.from_model(original, device=DEVICE)
        model = hm.LanguageModel.from_model(original, device=DEVICE, feature_extractor=extractor)
        sounds = [make_sound(1, 200), make_sound(0.3, 900)]
        for options in {"task": "transcribe"}, {"language": "de", "task": "translate"}:
            self.assertEqual(
                [each.tokens for each in model.generate(sounds, 12, **options)],
                [transcribe(original, extractor, each, 12, **options) for each in sounds],
            )
        for prompt, options, reason in (
            (make_sound(1.5, 200), {}, "has 1.5 s at 16000 Hz, but the model takes 1 s"),
            (np.zeros((100, 2)), {}, r"one channel at 16000 Hz, not float64\[100, 2\]"),
            ("a text", {}, "array of floats"),
            (sounds[0], {"language": "xx"}, "no language 'xx'; it has en, de, fr"),
        ):
            with self.assertRaisesRegex(hm.Error, reason):
                model.generate(prompt, **options)
        self.check_saved(model, [sounds[1].tolist()])

    def test_t5_small(self):
        name = find_checkpoint(self, "google-t5/t5-small")
        model = hm.LanguageModel.from_pretrained(name, DEVICE)
        original = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        texts = ["translate English to German: The house is wonderful.", "summarize: It rained."]
        for text, result in zip(texts, model.generate(texts, 20), strict=True):
            tokens = original.generate(**tokenizer(text, return_tensors="pt"), max_new_tokens=20)[0]
            self.assertEqual(result.tokens, tokens[1:].tolist())
            self.assertEqual(result.text, tokenizer.decode(tokens, skip_special_tokens=True))

    def test_whisper_tiny(self):
        name = find_checkpoint(self, "openai/whisper-tiny")
        model = hm.LanguageModel.from_pretrained(name, DEVICE)
        original = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name)
        extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
        sounds = [make_sound(4, 200), make_sound(1, 900)]
        self.assertEqual(
            [each.tokens for each in model.generate(sounds, 16)],
            [transcribe(original, extractor, each, 16) for each in sounds],
        )
